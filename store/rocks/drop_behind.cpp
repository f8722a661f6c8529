#include "store/rocks/drop_behind.h"

#include <rocksdb/file_system.h>

#include <algorithm>
#include <bitset>
#include <mutex>
#include <optional>
#include <vector>

#include "store/rocks/lookup_scope.h"

namespace lrufs::store {
namespace {

class DropBehindFile final : public rocksdb::FSRandomAccessFileOwnerWrapper {
 public:
  DropBehindFile(std::unique_ptr<FSRandomAccessFile> table, std::uint64_t size)
      : FSRandomAccessFileOwnerWrapper(std::move(table)),
        // The end holds the index, which is read only when the table is opened.
        data_units_((size - std::min(size, kUnit + size / 512)) / kUnit),
        read_((data_units_ + kUnitsPerPart - 1) / kUnitsPerPart) {}

  rocksdb::IOStatus Read(std::uint64_t offset, std::size_t length,
                         const rocksdb::IOOptions& options, rocksdb::Slice* result, char* scratch,
                         rocksdb::IODebugContext* debug) const override {
    rocksdb::IOStatus status = target()->Read(offset, length, options, result, scratch, debug);
    if (!status.ok() || LookupScope::current() != Family::kChunks) return status;
    const std::uint64_t end = std::min((offset + length) / kUnit, data_units_);
    for (std::uint64_t unit = offset / kUnit; unit < end; ++unit) {
      const auto part = part_finished_by(unit);
      if (!part) continue;
      const std::uint64_t size = *part + 1 < read_.size() ? kPart : 0;  // 0 reaches to the end
      target()->InvalidateCache(*part * kPart, size).PermitUncheckedError();
    }
    return status;
  }

 private:
  // A unit counts as read when its last byte is.
  static constexpr std::uint64_t kUnit = 4 * kKiB;
  // The kernel drops only whole folios, and none is larger than this.
  static constexpr std::uint64_t kPart = 2 * kMiB;
  static constexpr std::uint64_t kUnitsPerPart = kPart / kUnit;
  static constexpr std::uint64_t kMostOfAPart = kUnitsPerPart / 8 * 7;

  // Nobody reads a dead chunk, so a part that was mostly read is finished too, once the reader is
  // halfway through the next. Before that, the rest may be about to be read by another thread.
  std::optional<std::uint64_t> part_finished_by(std::uint64_t unit) const {
    std::uint64_t part = unit / kUnitsPerPart;
    const std::uint64_t size = std::min(kUnitsPerPart, data_units_ - part * kUnitsPerPart);
    const std::lock_guard lock(mutex_);
    const std::uint64_t count = read_[part].set(unit % kUnitsPerPart).count();
    if (count < size) {
      if (count < size / 2 || part == 0 || read_[part - 1].count() < kMostOfAPart) {
        return std::nullopt;
      }
      --part;
    }
    read_[part].reset();
    return part;
  }

  const std::uint64_t data_units_;
  mutable std::mutex mutex_;
  mutable std::vector<std::bitset<kUnitsPerPart>> read_;  // since each part was last dropped
};

}  // namespace

std::unique_ptr<rocksdb::FSRandomAccessFile> with_drop_behind(
    std::unique_ptr<rocksdb::FSRandomAccessFile> table, std::uint64_t size) {
  return std::make_unique<DropBehindFile>(std::move(table), size);
}

void drop_all(rocksdb::FileSystem& files, const std::string& path) {
  const LookupScope scope(Family::kChunks);  // so that it does not wait for a descriptor
  std::unique_ptr<rocksdb::FSRandomAccessFile> table;
  if (files.NewRandomAccessFile(path, {}, &table, nullptr).ok()) {
    table->InvalidateCache(0, 0).PermitUncheckedError();
  }
}

}  // namespace lrufs::store
