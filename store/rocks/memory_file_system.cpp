#include "store/rocks/memory_file_system.h"

#include <absl/container/flat_hash_map.h>
#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <string>
#include <vector>

#include "store/format/format.h"

namespace lrufs::store {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

// The bytes of a table. It is read only after it has been written.
class MemoryTable {
 public:
  [[nodiscard]] std::uint64_t size() const { return size_; }

  // False if there is no memory.
  bool append(std::string_view bytes) {
    while (!bytes.empty()) {
      if (size_ == pieces_.size() * kPieceSize && !add_piece()) return false;
      const std::size_t within = size_ % kPieceSize;
      const std::size_t copied = bytes.copy(pieces_.back().get() + within, kPieceSize - within);
      bytes.remove_prefix(copied);
      size_ += copied;
    }
    return true;
  }

  // Gives the number of bytes that there were.
  std::size_t copy(std::uint64_t offset, std::size_t length, char* out) const {
    length = std::min<std::uint64_t>(length, size_ - std::min(offset, size_));
    for (std::size_t done = 0; done < length;) {
      const std::size_t within = (offset + done) % kPieceSize;
      const std::size_t step = std::min(length - done, kPieceSize - within);
      std::memcpy(out + done, pieces_[(offset + done) / kPieceSize].get() + within, step);
      done += step;
    }
    return length;
  }

 private:
  static constexpr std::size_t kPieceSize = 4 * kMiB;  // pages that are never touched cost nothing

  struct Unmap {
    void operator()(char* piece) const { ::munmap(piece, kPieceSize); }
  };

  bool add_piece() {
    void* piece =
        ::mmap(nullptr, kPieceSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (piece == MAP_FAILED) return false;
    ::madvise(piece, kPieceSize, MADV_NOHUGEPAGE);
    pieces_.emplace_back(static_cast<char*>(piece));
    return true;
  }

  std::vector<std::unique_ptr<char, Unmap>> pieces_;
  std::uint64_t size_ = 0;
};

class MemoryTableWriter final : public rocksdb::FSWritableFile {
 public:
  explicit MemoryTableWriter(std::shared_ptr<MemoryTable> table) : table_(std::move(table)) {}

  using FSWritableFile::Append;
  IOStatus Append(const rocksdb::Slice& data, const IOOptions&, IODebugContext*) override {
    return table_->append(data.ToStringView()) ? IOStatus::OK()
                                               : IOStatus::IOError("there is no memory left");
  }

  IOStatus Flush(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }
  IOStatus Sync(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }
  IOStatus Close(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }
  std::uint64_t GetFileSize(const IOOptions&, IODebugContext*) override { return table_->size(); }

 private:
  std::shared_ptr<MemoryTable> table_;
};

class MemoryTableReader final : public rocksdb::FSRandomAccessFile {
 public:
  explicit MemoryTableReader(std::shared_ptr<const MemoryTable> table) : table_(std::move(table)) {}

  IOStatus Read(std::uint64_t offset, std::size_t length, const IOOptions&, rocksdb::Slice* result,
                char* scratch, IODebugContext*) const override {
    *result = {scratch, table_->copy(offset, length, scratch)};
    return IOStatus::OK();
  }

  // Or else RocksDB would make a buffer of its own for it.
  IOStatus Prefetch(std::uint64_t, std::size_t, const IOOptions&, IODebugContext*) override {
    return IOStatus::OK();
  }

 private:
  std::shared_ptr<const MemoryTable> table_;
};

// RocksDB's own file system holds the small files, and an empty one in the place of each table.
class MemoryFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  explicit MemoryFileSystem(std::unique_ptr<rocksdb::Env> env)
      : FileSystemWrapper(env->GetFileSystem()), env_(std::move(env)) {}

  [[nodiscard]] const char* Name() const override { return "lrufs.MemoryFileSystem"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* result,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewWritableFile(path, options, result, debug);
    if (!status.ok() || !path.ends_with(".sst")) return status;
    const std::lock_guard lock(mutex_);
    *result = std::make_unique<MemoryTableWriter>(tables_[path] = std::make_shared<MemoryTable>());
    return status;
  }

  IOStatus NewRandomAccessFile(const std::string& path, const rocksdb::FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* result,
                               IODebugContext* debug) override {
    auto table = find(path);
    if (!table) return target()->NewRandomAccessFile(path, options, result, debug);
    *result = std::make_unique<MemoryTableReader>(std::move(table));
    return IOStatus::OK();
  }

  IOStatus GetFileSize(const std::string& path, const IOOptions& options, std::uint64_t* size,
                       IODebugContext* debug) override {
    const auto table = find(path);
    if (!table) return target()->GetFileSize(path, options, size, debug);
    *size = table->size();
    return IOStatus::OK();
  }

  IOStatus DeleteFile(const std::string& path, const IOOptions& options,
                      IODebugContext* debug) override {
    const auto table = find(path);  // so that it is unmapped outside the lock
    const std::lock_guard lock(mutex_);
    tables_.erase(path);
    return target()->DeleteFile(path, options, debug);
  }

 private:
  std::shared_ptr<const MemoryTable> find(const std::string& path) {
    const std::lock_guard lock(mutex_);
    const auto at = tables_.find(path);
    return at != tables_.end() ? at->second : nullptr;
  }

  std::unique_ptr<rocksdb::Env> env_;
  std::mutex mutex_;
  absl::flat_hash_map<std::string, std::shared_ptr<MemoryTable>> tables_;
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> make_memory_file_system() {
  return std::make_shared<MemoryFileSystem>(
      std::unique_ptr<rocksdb::Env>(rocksdb::NewMemEnv(rocksdb::Env::Default())));
}

}  // namespace lrufs::store
