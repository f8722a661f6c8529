#include "store/rocks/long_read.h"

#include <fcntl.h>
#include <rocksdb/file_system.h>
#include <unistd.h>

#include <algorithm>

#include "store/format/format.h"
#include "store/util/descriptor.h"

namespace lrufs::store {
namespace {

constexpr std::uint64_t kShortestLongRead = 128 * kKiB;
constexpr std::uint64_t kAlignment = 4 * kKiB;

thread_local LongRead* running_long_read = nullptr;

}  // namespace

class LongRead::Table final : public rocksdb::FSRandomAccessFileOwnerWrapper {
 public:
  Table(std::unique_ptr<FSRandomAccessFile> table, std::string path)
      : FSRandomAccessFileOwnerWrapper(std::move(table)), path_(std::move(path)) {}

  // If the long read fails, an ordinary read is tried, and reports any error.
  rocksdb::IOStatus Read(std::uint64_t offset, std::size_t length,
                         const rocksdb::IOOptions& options, rocksdb::Slice* result, char* scratch,
                         rocksdb::IODebugContext* debug) const override {
    const auto bytes = running_long_read != nullptr ? running_long_read->read(path_, offset, length)
                                                    : std::nullopt;
    if (!bytes) return target()->Read(offset, length, options, result, scratch, debug);
    *result = {scratch, bytes->copy(scratch, length)};
    return rocksdb::IOStatus::OK();
  }

 private:
  const std::string path_;
};

LongRead::LongRead(std::uint64_t bytes) : left_(bytes) {
  if (bytes >= kShortestLongRead) running_long_read = this;
}

LongRead::~LongRead() {
  running_long_read = nullptr;
}

std::unique_ptr<rocksdb::FSRandomAccessFile> LongRead::wrap(
    std::unique_ptr<rocksdb::FSRandomAccessFile> table, std::string path) {
  return std::make_unique<Table>(std::move(table), std::move(path));
}

std::optional<std::string_view> LongRead::read(const std::string& path, std::uint64_t offset,
                                               std::size_t length) {
  const auto is_held = [&] { return first_ <= offset && offset + length <= end_ && path == path_; };
  if (!is_held()) fetch(path, offset, std::max<std::uint64_t>(left_, length));
  if (!is_held()) {
    running_long_read = nullptr;
    return std::nullopt;
  }
  left_ -= std::min<std::uint64_t>(left_, length);
  return std::string_view(buffer_.get() + (offset - first_), length);
}

// The table is opened each time, so that an idle one takes only RocksDB's descriptor.
void LongRead::fetch(const std::string& path, std::uint64_t offset, std::uint64_t length) {
  path_ = path;
  first_ = offset / kAlignment * kAlignment;
  const std::uint64_t size = (offset + length + kAlignment - 1) / kAlignment * kAlignment - first_;
  buffer_.reset();
  buffer_.reset(static_cast<char*>(std::aligned_alloc(kAlignment, size)));
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_DIRECT | O_CLOEXEC));
  const ssize_t got =
      file && buffer_ ? ::pread(file.get(), buffer_.get(), size, static_cast<off_t>(first_)) : 0;
  end_ = first_ + std::max<ssize_t>(got, 0);
}

}  // namespace lrufs::store
