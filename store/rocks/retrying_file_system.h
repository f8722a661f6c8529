#pragma once

#include <memory>

namespace rocksdb {
class FileSystem;
}

namespace lrufs::store {

class Disk;

// The local file system, except that writing to a full disk waits for room, for as long as `disk`
// allows. RocksDB does not recover reliably from a failed write, so it is never shown one.
std::shared_ptr<rocksdb::FileSystem> make_patient_files(Disk& disk);

}  // namespace lrufs::store
