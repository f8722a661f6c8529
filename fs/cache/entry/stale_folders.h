#pragma once

#include <absl/container/btree_map.h>

#include <optional>

#include "fs/cache/entry/entries.h"

namespace lrufs::cache {

// The directories whose names must be looked at again, since something above or beside them has
// changed. Each is listed once, however often that happens. The Regrouper works them off.
class StaleFolders {
 public:
  struct Review {
    bool has_new_role = false;                    // so the rules must be applied again
    std::optional<policy::PathHash> former_path;  // if it has moved
    std::uint64_t group_use = 0;                  // of the group that it was in, if any
    Timestamp group_used_at = 0;
    std::uint64_t cookie = 0;  // of the last name that was looked at
  };
  using Reviews = absl::btree_map<InodeNumber, Review>;

  explicit StaleFolders(Entries& entries) : entries_(entries) {}

  void add(Directory& folder, const Review& wanted) {
    const bool has_files = folder.sums().total.entries > 0 || folder.sums().linked_names > 0;
    if (folder.children.empty() || !(wanted.has_new_role || (wanted.former_path && has_files)))
      return;
    Review& review = reviews_[folder.item.number];
    review.has_new_role |= wanted.has_new_role;
    if (wanted.former_path) review.former_path = wanted.former_path;
    if (wanted.group_use > review.group_use) {
      review.group_use = wanted.group_use;
      review.group_used_at = wanted.group_used_at;
    }
    review.cookie = 0;
    ++additions_;
    set_stale(folder, review.has_new_role);
  }
  void remove(Directory& folder) {
    if (reviews_.erase(folder.item.number) > 0) set_stale(folder, false);
  }

  Reviews& all() { return reviews_; }
  [[nodiscard]] std::uint64_t additions() const { return additions_; }

 private:
  void set_stale(Directory& folder, bool is_stale) {
    if (folder.facts->is_stale == is_stale) return;
    entries_.edit(folder, [&](FolderFacts& facts) { facts.is_stale = is_stale; });
  }

  Entries& entries_;
  Reviews reviews_;
  std::uint64_t additions_ = 0;
};

}  // namespace lrufs::cache
