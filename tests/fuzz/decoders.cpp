// Gives the same bytes to each of the store's decoders. None may crash, and what one accepts must
// come back the same from being encoded and decoded again.

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "store/format/format.h"

namespace lrufs::store {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

template <typename Decode, typename Encode>
void try_pair(std::string_view bytes, Decode decode, Encode encode) {
  if (const auto value = decode(bytes)) require(decode(encode(*value)) == value);
}

void try_record(std::string_view bytes) {
  const auto value = decode_record_value(bytes);
  InodeRecord record;
  if (!value || !decode_record(value->record, record)) return;
  std::string fields;
  std::string encoded;
  encode_record(record, fields);
  encode_record_value({value->first_block, fields}, encoded);
  const auto again = decode_record_value(encoded);
  InodeRecord same;
  require(again && again->first_block == value->first_block);
  require(decode_record(again->record, same) && same == record);
}

void try_chunk(std::string_view bytes) {
  std::string unpacked;
  const auto chunk = decode_chunk(bytes, unpacked);
  if (!chunk) return;
  require(chunk->bytes.size() <= kBlockSize);
  std::string packed;
  const EncodedChunk encoded = encode_chunk(chunk->block, chunk->bytes, Codec::kLz4, packed);
  const std::string stored = encoded.header + std::string(encoded.payload);
  const auto again = decode_chunk(stored, packed);
  require(again && again->block == chunk->block && again->bytes == chunk->bytes);
}

}  // namespace
}  // namespace lrufs::store

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace lrufs::store;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try_pair(bytes, decode_key, encode_key);
  try_pair(bytes, decode_chunk_key, encode_chunk_key);
  try_pair(bytes, decode_state, encode_state);
  try_pair(bytes, decode_settings, encode_settings);
  try_pair(bytes, decode_page, encode_page);
  try_record(bytes);
  try_chunk(bytes);
  return 0;
}
