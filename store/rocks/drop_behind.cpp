#include "store/rocks/drop_behind.h"

#include <rocksdb/file_system.h>

#include <algorithm>
#include <bitset>
#include <mutex>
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
      if (!completes_part(unit)) continue;
      const std::uint64_t part = unit / kUnitsPerPart;
      const std::uint64_t size = part + 1 < read_.size() ? kPart : 0;  // 0 reaches to the end
      target()->InvalidateCache(part * kPart, size).PermitUncheckedError();
    }
    return status;
  }

 private:
  // A unit counts as read when its last byte is.
  static constexpr std::uint64_t kUnit = 4 * kKiB;
  // The kernel drops only whole folios, and none is larger than this.
  static constexpr std::uint64_t kPart = 2 * kMiB;
  static constexpr std::uint64_t kUnitsPerPart = kPart / kUnit;

  bool completes_part(std::uint64_t unit) const {
    const std::uint64_t part = unit / kUnitsPerPart;
    const std::lock_guard lock(mutex_);
    auto& units = read_[part].set(unit % kUnitsPerPart);
    if (units.count() < std::min(kUnitsPerPart, data_units_ - part * kUnitsPerPart)) return false;
    units.reset();
    return true;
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

}  // namespace lrufs::store
