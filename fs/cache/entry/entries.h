#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <utility>
#include <vector>

#include "fs/cache/persist/metadata_writer.h"
#include "fs/cache/tree/node.h"
#include "policy/budget.h"
#include "policy/lru.h"

namespace lrufs::cache {

// The entries, their order, and the sums over them. It decides nothing.
//
// Invariants: an entry's bytes, inodes and holds are the sums over its members, and it is deleted
// when the last one leaves. The budget and the folders' tallies are the sums over booked entries,
// plus the inodes that are in no entry. So whatever those sums read changes only through `update`.
class Ledger {
 public:
  using Line = policy::Lru<Entry>;
  class Hold;

  explicit Ledger(Journal& journal) : journal_(journal) {}
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

  [[nodiscard]] const policy::Budget& budget() const { return budget_; }
  void set_limits(const policy::Limits& limits) { budget_.limits = limits; }
  Line& line() { return line_; }
  Line& kept() { return kept_; }
  [[nodiscard]] std::uint64_t last_use() const { return last_use_; }

  // Runs `change`, which may alter the node's size, counted bytes, holds or folder.
  template <typename Change>
  void update(Node& node, Change change) {
    remove_share(node);
    change();
    add_share(node);
  }

  // Moves the node into an entry of its own, beside the one that it leaves.
  Entry& found(Node& node, EntryKind kind, Entry::Standing standing);
  // Moves the node into `entry`, which takes the later of the two places in line.
  void join(Node& node, Entry& entry);
  void leave(Node& node);

  void set_standing(Entry& entry, Entry::Standing standing);
  void set_anchor(Entry& entry, Node& anchor);
  // The entry now counts toward the limits on entries and inodes.
  void set_counted(Entry& entry);
  // Takes a group out of the sums, as all its members are about to leave it.
  void retire(Entry& entry);

  // Moves the entry to the end of the line.
  void use(Entry& entry);
  // The oldest entry that is not open. Those that it passes over count as just used.
  Entry* next_victim();

  void doom(Entry& entry, Cause cause);
  [[nodiscard]] bool has_doomed() const { return !doomed_.empty(); }
  // A doomed entry in which nothing is open.
  [[nodiscard]] std::optional<std::pair<Entry*, Cause>> next_doomed() const;

  // Loading: gives the node an entry with its recorded use. `line_up` then orders them all.
  void restore(Node& node, EntryKind kind, std::uint64_t use, Timestamp used_at);
  void line_up();

 private:
  void add_share(Node& node);
  void remove_share(Node& node);
  void book(const Entry& entry);
  void unbook(const Entry& entry);
  void transfer(Node& node, Entry* entry);
  Line* line_of(const Entry& entry);
  // Runs `change`, which may alter anything about the entry, and puts it in its new place.
  template <typename Change>
  void relist(Entry& entry, Entry* near, Change change);

  Journal& journal_;
  policy::Budget budget_;
  Line line_;
  Line kept_;
  std::uint64_t last_use_ = 0;
  absl::flat_hash_map<Entry*, Cause> doomed_;
  std::vector<std::pair<std::uint64_t, Entry*>> restored_;
};

// Shields a node's entry from eviction for the length of an operation.
class Ledger::Hold {
 public:
  Hold(Ledger& ledger, Node& node) : ledger_(ledger), node_(&node) {
    ledger_.update(*node_, [this] { ++node_->holds; });
  }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() {
    ledger_.update(*node_, [this] { --node_->holds; });
  }

 private:
  Ledger& ledger_;
  NodeRef node_;
};

}  // namespace lrufs::cache
