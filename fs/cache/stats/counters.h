#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "fs/cache/api/stats.h"
#include "fs/cache/entry/accounts.h"
#include "policy/comparison.h"
#include "policy/size_curve.h"

namespace lrufs::cache {

// Counts what happens, for `stats`: overall, for each account, and for the estimates.
class EventCounters {
 public:
  EventCounters(Accounts& accounts, policy::Policy policy)
      : accounts_(accounts), comparison_(policy) {}

  void hit(Node& node) {
    count(node, {.hits = 1, .hit_bytes = node.bytes()});
    node.unread = false;
    const auto [path, size] = request_for(node);
    curve_.hit(path, size);
    comparison_.hit(path, size);
  }

  void put(Node& node) {
    count(node, {.puts = 1, .put_bytes = node.bytes()});
    node.unread = true;
    const auto [path, size] = request_for(node);
    curve_.put(path, size);
    comparison_.put(path, size);
  }

  // A file now has the name `to`, and no longer the one with the hash `from`.
  void moved(policy::PathHash from, const Link& to) {
    const Node& node = *to.node;
    if (!has_value(node)) return;
    if (node.unread) {
      curve_.moved(from, hash_of(to), node.bytes());
      comparison_.moved(from, hash_of(to), node.bytes());
    } else {
      removed(from);
    }
  }

  // A user is removing or overwriting the value at this name.
  void dropped(const Link& link) {
    if (has_value(*link.node)) removed(hash_of(link));
  }

  void rejected(const Node& node) { count(node, {.rejections = 1}); }

  void evicted(const Item& entry, Cause cause, Timestamp when) {
    count(entry, {.evictions = 1, .evicted_bytes = share_of(entry).total.bytes});
    if (const Directory* folder = as_directory(entry)) losing(*folder);
    if (cause > Cause::kDisk) return;
    binding_limit_ = cause;
    last_victim_idle_ = when - entry.used_at();
  }

  // lrufs is about to remove the folder. The counts of one at the top level stay, by its name.
  void losing(const Directory& folder) {
    const Link* link = folder.node().links;
    if (!folder.has_account || link == nullptr || !link->parent->is_root()) return;
    add_former(std::string(link->name()), std::exchange(accounts_.of(folder).counters, {}));
  }

  // Where each folder at the top level is a value, there is no end of names. The least used goes.
  void add_former(const std::string& name, const Counters& counters) {
    constexpr std::size_t kMostFormer = 256;
    if (former_.size() == kMostFormer && !former_.contains(name)) {
      former_.erase(std::ranges::min_element(
          former_, {}, [](const auto& each) { return each.second.hits + each.second.puts; }));
    }
    former_[name] += counters;
  }

  [[nodiscard]] const std::map<std::string, Counters>& former() const { return former_; }

  void set_limits(const policy::Limits& limits) {
    curve_.set_limits(limits.max_size, limits.max_entries);
    comparison_.set_limits(limits.max_size, limits.max_entries);
  }

  // Of what is in no folder.
  [[nodiscard]] const Counters& in_root() const { return in_root_; }

  // `stats` must have its policy. Reuse distances hold only for LRU.
  void report(Stats& stats) const {
    report_counts(stats);
    stats.size_curve =
        stats.policy == policy::Policy::kLru ? curve_.estimate() : comparison_.curve_of_lirs();
    stats.estimated_requests = curve_.requests();
    stats.other_policy_hit_rate = comparison_.hit_rate_of_other();
  }

  void report_counts(Stats& stats) const {
    stats.counters = all_;
    stats.binding_limit = binding_limit_;
    stats.last_victim_idle = last_victim_idle_;
  }

  // Goes on from what another daemon reported.
  void restore(const Stats& stats, const Counters& in_root) {
    all_ = stats.counters;
    in_root_ = in_root;
    binding_limit_ = stats.binding_limit;
    last_victim_idle_ = stats.last_victim_idle;
  }

 private:
  // The estimates must hear of all that the hit rate counts, also of a file that has no name.
  // That takes no room.
  static std::pair<policy::PathHash, std::uint64_t> request_for(const Node& node) {
    if (node.links != nullptr) return {hash_of(*node.links), node.bytes()};
    return {policy::PathHash{~std::uint64_t{0}}, 0};
  }

  static bool has_value(const Node& node) {
    return node.is_file() && node.is(FileState::kComplete);
  }

  void removed(policy::PathHash path) {
    curve_.removed(path);
    comparison_.removed(path);
  }

  void count(const Item& item, const Counters& more) {
    all_ += more;
    bool in_folder = false;
    for (const Item* at = &item; at != nullptr; at = above(*at)) {
      const Directory* folder = as_directory(*at);
      if (folder == nullptr || !folder->has_account) continue;
      accounts_.of(*folder).counters += more;
      in_folder = true;
    }
    if (!in_folder) in_root_ += more;
  }

  Accounts& accounts_;
  Counters all_;
  Counters in_root_;
  std::map<std::string, Counters> former_;
  policy::SizeCurve curve_;
  policy::Comparison comparison_;
  std::optional<Cause> binding_limit_;
  std::optional<std::int64_t> last_victim_idle_;
};

}  // namespace lrufs::cache
