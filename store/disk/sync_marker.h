#pragma once

#include <cstdint>
#include <filesystem>

#include "store/util/descriptor.h"

namespace lrufs::store {

// Remembers, outside the database, a transaction that is known to be on the disk.
//
// RocksDB takes a damaged end of its write-ahead log or manifest for a write that a crash cut
// short, and opens in an older state. A database that is behind its marker has been rolled
// back so. The marker may lag or be lost, which only hides such damage, so it is never synced.
class SyncMarker {
 public:
  // Remembers nothing, for a store in memory.
  SyncMarker() = default;
  explicit SyncMarker(const std::filesystem::path& path);

  void record(std::uint64_t transaction) const;
  // 0 if the file is absent or garbled.
  static std::uint64_t read(const std::filesystem::path& path);

 private:
  Descriptor file_;
};

}  // namespace lrufs::store
