#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace rocksdb {
class FileSystem;
class FSRandomAccessFile;
}  // namespace rocksdb

namespace lrufs::store {

// Wraps a table of `size` bytes. Once lookups of chunks have read through a part of it, that part
// is dropped from the page cache: the kernel now has those bytes as pages of the cache's own files.
std::unique_ptr<rocksdb::FSRandomAccessFile> with_drop_behind(
    std::unique_ptr<rocksdb::FSRandomAccessFile> table, std::uint64_t size);

// Drops a whole table of chunks from the page cache, if it can be opened.
void drop_all(rocksdb::FileSystem& files, const std::string& path);

}  // namespace lrufs::store
