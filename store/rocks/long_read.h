#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace rocksdb {
class FSRandomAccessFile;
}  // namespace rocksdb

namespace lrufs::store {

// While one lives, its thread is about to read so many bytes of tables, in order. They are fetched
// at once, past the page cache: to fill pages, copy from them and drop them costs more than the
// read. RocksDB's own read-ahead would fetch too much where one table ends and the next begins.
// They do not nest.
class LongRead {
 public:
  explicit LongRead(std::uint64_t bytes);
  LongRead(const LongRead&) = delete;
  LongRead& operator=(const LongRead&) = delete;
  ~LongRead();

  // Wraps the table at `path`, so that its reads take part.
  static std::unique_ptr<rocksdb::FSRandomAccessFile> wrap(
      std::unique_ptr<rocksdb::FSRandomAccessFile> table, std::string path);

 private:
  class Table;

  std::optional<std::string_view> read(const std::string& path, std::uint64_t offset,
                                       std::size_t length);
  void fetch(const std::string& path, std::uint64_t offset, std::uint64_t length);

  std::uint64_t left_;
  std::unique_ptr<char, decltype(&std::free)> buffer_{nullptr, std::free};
  // What the buffer holds.
  std::string path_;
  std::uint64_t first_ = 0;
  std::uint64_t end_ = 0;
};

}  // namespace lrufs::store
