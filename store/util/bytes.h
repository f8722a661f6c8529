#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace lrufs {

// Bytes that stay where they are for as long as their owner is held.
struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
};

// Bytes that follow each other, but lie apart in memory.
using Pieces = std::span<const std::string_view>;

inline std::string joined(Pieces pieces) {
  std::string bytes;
  for (const std::string_view piece : pieces) bytes += piece;
  return bytes;
}

}  // namespace lrufs
