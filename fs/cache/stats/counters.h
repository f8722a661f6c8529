#pragma once

#include <optional>

#include "fs/cache/stats/stats.h"
#include "fs/cache/tree/directory.h"
#include "fs/cache/tree/node.h"
#include "policy/size_curve.h"

namespace lrufs::cache {

// Counts what happens, for `stats`: overall, for each top-level folder, and for the size curve.
class Meter {
 public:
  void hit(Node& node) {
    count(node, &Counters::hits);
    node.unread = false;
    if (node.links != nullptr) curve_.hit(hash_of(*node.links), node.bytes());
  }

  void put(Node& node) {
    count(node, &Counters::puts);
    node.unread = true;
    if (node.links != nullptr) curve_.put(hash_of(*node.links), node.bytes());
  }

  // A finished file now has the name `to`, and no longer the one with the hash `from`.
  void moved(policy::PathHash from, const Link& to) {
    const Node& node = *to.node;
    if (!node.is_file() || node.unfinished) return;
    if (node.unread) {
      curve_.moved(from, hash_of(to), node.bytes());
    } else {
      curve_.removed(from);
    }
  }

  // A user is removing or overwriting the value at this name.
  void dropped(const Link& link) {
    if (link.node->is_file() && !link.node->unfinished) curve_.removed(hash_of(link));
  }

  void rejected(Node& node) { count(node, &Counters::rejections); }

  void evicted(const Entry& entry, Cause cause, Timestamp when) {
    count(*entry.anchor, &Counters::evictions);
    if (cause > Cause::kDisk) return;
    binding_limit_ = cause;
    last_victim_idle_ = when - entry.used_at;
  }

  void set_limits(const policy::Limits& limits) {
    curve_.set_limits(limits.max_size, limits.max_entries);
  }

  void report(Stats& stats) const {
    stats.counters = counters_;
    stats.binding_limit = binding_limit_;
    stats.last_victim_idle = last_victim_idle_;
    stats.size_curve = curve_.estimate();
  }

 private:
  void count(Node& node, std::uint64_t Counters::* counter) {
    ++(counters_.*counter);
    ++(node.folder->directory().tally.counters.*counter);
  }

  Counters counters_;
  policy::SizeCurve curve_;
  std::optional<Cause> binding_limit_;
  std::optional<std::int64_t> last_victim_idle_;
};

}  // namespace lrufs::cache
