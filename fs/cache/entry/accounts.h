#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>
#include <utility>

#include "fs/cache/api/stats.h"
#include "fs/cache/entry/entries.h"

namespace lrufs::cache {

// The folders that have figures of their own: those at the top level, and those with a quota.
class Accounts {
 public:
  struct Account {
    Directory* folder = nullptr;
    std::uint64_t own_quota = 0;  // from `resize`, or 0; it may be kUnlimited
    Counters counters;
  };
  using Table = absl::btree_map<InodeNumber, Account>;

  explicit Accounts(const Entries& entries) : entries_(entries) {}

  [[nodiscard]] const Table& all() const { return accounts_; }
  // The folder must have one.
  Account& of(const Directory& folder) { return accounts_.at(folder.item.number); }

  // Call when a folder has been placed, with what the rules give it. Gives its quota.
  std::uint64_t review(Directory& folder, std::uint64_t rule_quota);
  void set_own_quota(Directory& folder, std::uint64_t quota);
  [[nodiscard]] std::uint64_t own_quota(const Directory& folder) const;
  void close(Directory& folder);

  // Call before a node moves into `container`, or has lost or got its only name there.
  void note_place(Node& node, const Container* container);
  // One of the open files without a name that count toward this folder's quota, or null.
  [[nodiscard]] Node* unnamed_in(const Directory& folder) const;

  // The innermost folder with a quota that is `folder` or above it, or null.
  static Directory* quota_at(Directory* folder);
  // The next one further out, or null.
  static Directory* next_quota(const Directory& folder) { return quota_at(folder.parent()); }
  // Of the root, or of a folder with a quota.
  [[nodiscard]] policy::Limits limits_of(const Directory& folder) const;
  [[nodiscard]] policy::Budget budget_of(const Directory& folder) const;
  // Where to evict when the whole cache has too many entries or inodes, by that count. When a
  // quota's entry is next, the quota with the most pays instead, so that none pushes out another.
  [[nodiscard]] Directory& payer_in(Directory& folder, std::uint32_t policy::Usage::* count) const;

 private:
  Account& open(Directory& folder);

  const Entries& entries_;
  Table accounts_;
  absl::btree_map<std::pair<InodeNumber, InodeNumber>, Node*> unnamed_;  // by folder and file
};

}  // namespace lrufs::cache
