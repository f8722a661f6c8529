#pragma once

#include <memory>

namespace rocksdb {
class FileSystem;
class Status;
}  // namespace rocksdb

namespace lrufs::store {

class DiskSpace;

// The local file system, except that it waits out a full disk and transient errors, for as long as
// `disk` allows. RocksDB does not recover reliably from a failed write, so it is never shown one.
std::shared_ptr<rocksdb::FileSystem> make_retrying_file_system(DiskSpace& disk);

// The errno value behind a failed call to the file system, or 0. RocksDB keeps only its text.
int system_error_of(const rocksdb::Status& status);

}  // namespace lrufs::store
