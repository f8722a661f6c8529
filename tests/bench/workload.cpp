#include "tests/bench/workload.h"

#include <fmt/format.h>

#include <cerrno>
#include <charconv>
#include <cstring>

namespace lrufs::bench {
namespace {

// Blocks are slices of one pool, because making fresh bytes would be a good part of what is timed.
// The pool is far larger than any compressor's window.
constexpr std::size_t kPoolSize = 16 * kBlockSize;

// SplitMix64.
std::uint64_t scramble(std::uint64_t x) {
  x = (x + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

std::string make_pool() {
  std::string pool(kPoolSize + kBlockSize, '\0');
  for (std::size_t at = 0; at < pool.size(); at += sizeof(std::uint64_t)) {
    const std::uint64_t word = scramble(at);
    std::memcpy(&pool[at], &word, sizeof word);
  }
  return pool;
}

}  // namespace

std::string file_name(Key key) {
  return fmt::format("{:016x}{:016x}", scramble(key), key);
}

std::string folder_name(std::uint64_t index) {
  return fmt::format("{:02x}", index);
}

std::string_view contents(Key key, std::uint64_t offset, std::size_t length) {
  static const std::string pool = make_pool();
  const std::size_t block = scramble(scramble(key) + offset / kBlockSize) % kPoolSize;
  return std::string_view(pool).substr(block + offset % kBlockSize, length);
}

Result<std::uint64_t> parse_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    return fail(EINVAL, fmt::format("'{}' is not a whole number", text));
  }
  return number;
}

}  // namespace lrufs::bench
