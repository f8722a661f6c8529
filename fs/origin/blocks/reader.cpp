#include "fs/origin/blocks/reader.h"

#include <array>
#include <optional>

namespace lrufs::origin {
namespace {

// Two replies, which may come in any order and make one.
std::array<Reply<std::string_view>, 2> halves_of(Reply<std::string_view> whole) {
  const auto parts = std::make_shared<std::array<std::optional<Result<std::string>>, 2>>();
  const auto take = [parts, whole = std::move(whole)](std::size_t index,
                                                      const Result<std::string_view>& part) {
    parts->at(index) = part.map([](std::string_view bytes) { return std::string(bytes); });
    auto& [front, back] = *parts;
    if (!front || !back) return;
    if (!*front) return whole(fail(front->error()));
    if (!*back) return whole(fail(back->error()));
    whole(front->value().append(back->value()));
  };
  return {std::bind_front(take, 0), std::bind_front(take, 1)};
}

}  // namespace

// After ESTALE from an open, unlike from a read, the kernel finds the new version by itself.
void Reader::open(const SharedFile& file, Reply<> reply) {
  constexpr std::uint64_t kJustNowMs = 1000;
  siblings_.note_open(file);
  if (file->blocks() == 1) {
    pool_.use({file});
    if (pool_.is_saved({file})) return reply({});
    return read_through_pool({file}, 0, 0, [reply = std::move(reply)](const auto& bytes) {
      reply(bytes.map([](std::string_view /*none*/) {}));
    });
  }
  if (skeleton_.cached_bytes(file->path) == file->attributes.size) return reply({});
  catalog_.look_up(file->path, kJustNowMs, [file, reply = std::move(reply)](const auto& latest) {
    if (!latest) return reply(fail(latest.error()));
    reply(latest->attributes.version == file->attributes.version ? Result<>() : fail(ESTALE));
  });
}

void Reader::read(const SharedFile& file, std::uint64_t offset, std::size_t length,
                  Reply<std::string_view> reply) {
  if (offset >= file->attributes.size) return reply(std::string_view());
  length = std::min<std::uint64_t>(length, file->attributes.size - offset);
  const Block block{file, offset / kBlockSize};
  const std::uint64_t within = offset - block.offset();
  const std::size_t head = std::min<std::uint64_t>(length, block.size() - within);
  if (head == length) return read_within(block, within, length, std::move(reply));
  // Both at once, or later reads would overtake the second, and it would seem another use.
  const auto [front, back] = halves_of(std::move(reply));
  read_within(block, within, head, front);
  read(file, offset + head, length - head, back);
}

// Damaged bytes are evicted by the cache, and the origin still has them.
void Reader::read_within(const Block& block, std::uint64_t offset, std::size_t length,
                         Reply<std::string_view> reply) {
  const bool has_streams = block.file->blocks() > 1;
  if (has_streams && streams_.note(block, offset, length)) pool_.use(block);
  if (!pool_.has(block) && shelf_.has(block)) {
    shelf_.read(block, offset, length, [=, this, reply = std::move(reply)](const auto& bytes) {
      bytes ? reply(bytes) : read_through_pool(block, offset, length, reply);
    });
  } else {
    read_through_pool(block, offset, length, std::move(reply));
  }
  if (has_streams) streams_.guess_ahead();
}

void Reader::read_through_pool(const Block& block, std::uint64_t offset, std::size_t length,
                               Reply<std::string_view> reply) {
  pool_.read(block, length, [=, this, reply = std::move(reply)](const auto& bytes) {
    if (bytes) return reply(bytes->substr(offset, length));
    if (bytes.error().code != ESTALE) return reply(bytes);
    catalog_.look_up(block.file->path, 0, [reply](const auto& /*latest*/) { reply(fail(ESTALE)); });
  });
}

}  // namespace lrufs::origin
