#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "fs/cache/api/stats.h"
#include "fs/cache/entry/entries.h"

namespace lrufs::cache {

// The folders that have figures of their own: those at the top level, and those with a quota.
class Accounts {
 public:
  struct Account {
    Directory* folder = nullptr;
    Counters counters;
  };
  using Table = absl::btree_map<InodeNumber, Account>;

  using Quotas = std::map<std::string, std::uint64_t>;

  // `own_quotas` are those that the store remembers. This class keeps them up to date.
  Accounts(const Entries& entries, Quotas& own_quotas);

  [[nodiscard]] const Table& all() const { return accounts_; }
  // The folder must have one.
  Account& of(const Directory& folder) { return accounts_.at(folder.item.number); }

  // Call when a folder has been placed, with what the rules give it. Gives its quota.
  std::uint64_t review(Directory& folder, std::uint64_t rule_quota);
  void close(Directory& folder);

  // A quota from `resize` belongs to a path, whichever folder has that. It outranks the rules, and
  // may be kUnlimited. The folder must be placed again after it is set.
  void set_own_quota(const std::string& path, std::uint64_t quota);
  [[nodiscard]] std::optional<std::uint64_t> own_quota(Place place) const;
  // Whether renaming a folder from this path, or to it, changes the quota of one beneath it.
  [[nodiscard]] bool is_above_own_quota(policy::PathHash path) const {
    return above_own_quotas_.contains(path);
  }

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
  Quotas& own_quotas_;
  absl::flat_hash_map<policy::PathHash, std::uint64_t> own_quota_at_;
  absl::flat_hash_set<policy::PathHash> above_own_quotas_;
  Table accounts_;
  absl::btree_map<std::pair<InodeNumber, InodeNumber>, Node*> unnamed_;  // by folder and file
};

}  // namespace lrufs::cache
