#include "fs/cache/inspect/space.h"

#include <algorithm>

namespace lrufs::cache {
namespace {

std::uint64_t left_of(std::uint64_t limit, std::uint64_t used) {
  return limit - std::min(limit, used);
}

std::uint64_t available_in(const policy::Budget& budget) {
  return left_of(budget.limits.max_size, budget.held.bytes - budget.uncounted.bytes);
}

}  // namespace

Space space_at(const Parts& parts, Node& node) {
  const policy::Budget whole = parts.entries.budget();
  const store::DiskUse disk = parts.store.disk_use();
  // Tools do signed arithmetic on these.
  const std::uint64_t inodes = std::min<std::uint64_t>(whole.limits.max_inodes, INT32_MAX);
  Space space{.bytes = disk.capacity,
              .unused_bytes = disk.available,
              .available_bytes = disk.available,
              .inodes = inodes,
              .available_inodes = left_of(inodes, whole.counted().inodes)};

  Directory* quota = Accounts::quota_at(node.is_directory() ? &node.directory() : folder_of(node));
  const policy::Budget shown = quota != nullptr ? parts.accounts.budget_of(*quota) : whole;
  if (shown.limits.max_size == policy::kUnlimited) return space;

  space.bytes = shown.limits.max_size;
  space.unused_bytes = left_of(space.bytes, shown.counted().bytes);
  const std::uint64_t on_disk = disk.available + std::min(whole.evictable().bytes, disk.store);
  space.available_bytes = std::min(available_in(whole), on_disk);
  for (; quota != nullptr; quota = Accounts::next_quota(*quota)) {
    space.available_bytes =
        std::min(space.available_bytes, available_in(parts.accounts.budget_of(*quota)));
  }
  return space;
}

}  // namespace lrufs::cache
