#pragma once

#include <memory>

namespace rocksdb {
class FileSystem;
}

namespace lrufs::store {

// A file system in RAM, in which a table takes no more than its size, and gives that back to the
// kernel when it is deleted. RocksDB's own keeps each file in a string, which doubles as it grows.
std::shared_ptr<rocksdb::FileSystem> make_memory_file_system();

}  // namespace lrufs::store
