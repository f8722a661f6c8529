#pragma once

#include <cstdint>
#include <filesystem>

namespace lrufs {

// FNV-1a. It must be the same in every release, as default stores are named by it.
inline std::uint64_t path_hash(const std::filesystem::path& path) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : path.native()) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

}  // namespace lrufs
