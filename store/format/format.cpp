#include "store/format/format.h"

#include <endian.h>
#include <lz4.h>

#include <cstring>
#include <span>

#include "store/format/coding.h"

namespace lrufs::store {
namespace {

constexpr std::size_t kWord = sizeof(std::uint64_t);
constexpr Sequence kLastSequence = (Sequence{1} << kSequenceBits) - 1;
constexpr std::uint64_t kLargestChunk = (std::uint64_t{1} << kChunkSizeBits) - 1;
constexpr std::uint64_t kLargestFile = std::numeric_limits<std::int64_t>::max();

// A record's flags, from the lowest bit up. New ones go at the end.
constexpr std::array kFlags{&InodeRecord::unfinished,     &InodeRecord::pinned,
                            &InodeRecord::has_attachment, &InodeRecord::damaged,
                            &InodeRecord::on_probation,   &InodeRecord::pin_needs_quota};
// The numbers that end a record, as far as the last that is not 0. New ones go at the end.
constexpr std::array kOptionalNumbers{
    &InodeRecord::folder_kind, &InodeRecord::added_at,   &InodeRecord::writer,
    &InodeRecord::quota,       &InodeRecord::go_names,   &InodeRecord::go_bytes,
    &InodeRecord::first_bytes, &InodeRecord::later_goes, &InodeRecord::later_bytes};

void append_word(std::uint64_t value, std::string& out) {
  const std::uint64_t big = htobe64(value);
  out.append(reinterpret_cast<const char*>(&big), kWord);
}

std::uint64_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint64_t big = 0;
  std::memcpy(&big, bytes.data() + offset, kWord);
  return be64toh(big);
}

void put_extent(Encoder& out, Extent extent, Sequence previous) {
  out.difference(extent.sequence, previous);
  out.number(extent.size);
}

Extent get_extent(Decoder& in, Sequence previous) {
  const Extent extent{in.difference(previous),
                      static_cast<std::uint32_t>(in.number(kLargestChunk))};
  const bool valid = extent.has_chunk() ? extent.sequence <= kLastSequence && extent.size > 0
                                        : extent == Extent{} || extent == kLostExtent;
  if (!valid) in.reject();
  return extent;
}

template <typename T>
std::optional<T> if_complete(const Decoder& in, T value) {
  return in.complete() ? std::optional<T>(std::move(value)) : std::nullopt;
}

}  // namespace

std::string encode_key(const Key& key) {
  std::string out;
  append_word(static_cast<std::uint64_t>(key.inode), out);
  if (key.page) append_word(*key.page, out);
  return out;
}

std::optional<Key> decode_key(std::string_view bytes) {
  if (bytes.size() != kWord && bytes.size() != 2 * kWord) return std::nullopt;
  Key key{InodeNumber{word_at(bytes, 0)}, std::nullopt};
  if (bytes.size() > kWord) key.page = word_at(bytes, kWord);
  if (key.page > kAttachmentPage) return std::nullopt;
  return key;
}

std::string encode_chunk_key(Sequence sequence) {
  std::string out;
  append_word(sequence, out);
  return out;
}

std::optional<Sequence> decode_chunk_key(std::string_view bytes) {
  if (bytes.size() != kWord || word_at(bytes, 0) > kLastSequence) return std::nullopt;
  return word_at(bytes, 0);
}

std::string encode_state(const State& state) {
  std::string bytes;
  Encoder out(bytes);
  out.number(state.transactions);
  out.number(state.next_inode);
  out.number(state.next_sequence);
  out.number(state.flushed_below);
  out.number(state.last_commit);
  return bytes;
}

std::optional<State> decode_state(std::string_view bytes) {
  Decoder in(bytes);
  const State state{in.number(), in.number(), in.number(kLastSequence), in.number(kLastSequence),
                    in.rest().empty() ? 0 : in.number()};
  if (state.next_inode < State{}.next_inode || state.next_sequence < kFirstSequence) in.reject();
  return if_complete(in, state);
}

std::string encode_settings(const Settings& settings) {
  std::string bytes;
  Encoder out(bytes);
  for (const auto& [name, value] : settings) {
    out.text(name);
    out.text(value);
  }
  return bytes;
}

std::optional<Settings> decode_settings(std::string_view bytes) {
  Decoder in(bytes);
  Settings settings;
  while (!in.rest().empty()) {
    const std::string_view name = in.text();
    settings.emplace(name, in.text());
  }
  return if_complete(in, std::move(settings));
}

std::string encode_page(const Page& page) {
  std::string bytes;
  Encoder out(bytes);
  Sequence previous = 0;
  for (std::size_t slot = 0; slot < page.size(); ++slot) {
    if (page[slot].is_hole()) continue;
    out.number(slot);
    put_extent(out, page[slot], previous);
    previous = page[slot].sequence;
  }
  return bytes;
}

std::optional<Page> decode_page(std::string_view bytes) {
  Decoder in(bytes);
  Page page{};
  Sequence previous = 0;
  while (!in.rest().empty()) {
    Extent& extent = page[in.number(kBlocksPerPage - 1)];
    extent = get_extent(in, previous);
    previous = extent.sequence;
  }
  return if_complete(in, page);
}

void encode_record_value(const RecordValue& value, std::string& out) {
  out.clear();
  Encoder encoder(out);
  put_extent(encoder, value.first_block, 0);
  out.append(value.record);
}

std::optional<RecordValue> decode_record_value(std::string_view bytes) {
  Decoder in(bytes);
  const Extent first_block = get_extent(in, 0);
  if (!in.ok()) return std::nullopt;
  return RecordValue{first_block, in.rest()};
}

void encode_record(const InodeRecord& record, std::string& out) {
  constexpr std::size_t kUsualSize = 128;
  out.clear();
  out.reserve(kUsualSize);
  Encoder fields(out);
  const Attributes& attributes = record.attributes;
  std::uint64_t flags = 0;
  for (std::size_t bit = 0; bit < kFlags.size(); ++bit)
    flags |= std::uint64_t{record.*kFlags[bit]} << bit;
  fields.number(flags);
  fields.number(attributes.size);
  for (const auto field : {attributes.mode, attributes.uid, attributes.gid, attributes.rdev}) {
    fields.number(field);
  }
  fields.difference(attributes.mtime, 0);
  for (const Timestamp time : {attributes.atime, attributes.ctime, record.used_at}) {
    fields.difference(time, attributes.mtime);
  }
  fields.number(record.use);
  fields.text(record.target);
  fields.number(record.names.size());
  for (const Name& name : record.names) {
    fields.number(static_cast<std::uint64_t>(name.parent));
    fields.text(name.name);
  }
  std::span<std::uint64_t InodeRecord::* const> numbers = kOptionalNumbers;
  while (!numbers.empty() && record.*numbers.back() == 0)
    numbers = numbers.first(numbers.size() - 1);
  for (const auto field : numbers) fields.number(record.*field);
}

bool decode_record(std::string_view bytes, InodeRecord& record) {
  Decoder in(bytes);
  Attributes& attributes = record.attributes;
  const std::uint64_t flags = in.number((std::uint64_t{1} << kFlags.size()) - 1);
  for (std::size_t bit = 0; bit < kFlags.size(); ++bit)
    record.*kFlags[bit] = (flags >> bit & 1) != 0;
  attributes.size = in.number(kLargestFile);
  for (auto* field : {&attributes.mode, &attributes.uid, &attributes.gid, &attributes.rdev}) {
    *field = in.number32();
  }
  attributes.mtime = static_cast<Timestamp>(in.difference(0));
  for (Timestamp* time : {&attributes.atime, &attributes.ctime, &record.used_at}) {
    *time = static_cast<Timestamp>(in.difference(attributes.mtime));
  }
  record.use = in.number();
  record.target = in.text();
  // A name takes two bytes at least, which bounds what a damaged count can allocate.
  record.names.resize(in.number(in.rest().size() / 2));
  for (Name& name : record.names) {
    name.parent = InodeNumber{in.number()};
    name.name = in.text();
  }
  for (const auto field : kOptionalNumbers) record.*field = in.rest().empty() ? 0 : in.number();
  return in.complete();
}

EncodedChunk encode_chunk(BlockId block, std::string_view bytes, Codec codec,
                          std::string& scratch) {
  EncodedChunk chunk{{}, bytes};
  if (codec == Codec::kLz4) {
    scratch.resize(kBlockSize);
    const int size = static_cast<int>(bytes.size());
    // A saving of under a sixteenth is not worth the work at each read.
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): `size` goes with it
    const int packed = LZ4_compress_default(bytes.data(), scratch.data(), size, size - size / 16);
    if (packed > 0) {
      chunk.payload = std::string_view(scratch).substr(0, packed);
    } else {
      codec = Codec::kPlain;
    }
  }
  Encoder out(chunk.header);
  out.number(static_cast<std::uint64_t>(codec));
  out.number(static_cast<std::uint64_t>(block.inode));
  out.number(block.index);
  return chunk;
}

std::optional<DecodedChunk> decode_chunk(std::string_view bytes, std::string& scratch) {
  Decoder in(bytes);
  const auto codec = static_cast<Codec>(in.number(static_cast<std::uint64_t>(Codec::kLz4)));
  const BlockId block{InodeNumber{in.number()}, in.number(kEndBlock - 1)};
  const std::string_view payload = in.rest();
  if (!in.ok() || payload.size() > kBlockSize) return std::nullopt;
  if (codec == Codec::kPlain) return DecodedChunk{block, payload};

  scratch.resize(kBlockSize);
  const int size = LZ4_decompress_safe(payload.data(), scratch.data(),
                                       static_cast<int>(payload.size()), kBlockSize);
  if (size < 0) return std::nullopt;
  return DecodedChunk{block, std::string_view(scratch).substr(0, size)};
}

}  // namespace lrufs::store
