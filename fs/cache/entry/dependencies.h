#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "fs/cache/api/kernel_cache.h"
#include "fs/cache/entry/lru_order.h"
#include "fs/cache/tree/tree.h"
#include "policy/rules.h"

namespace lrufs::cache {

// Keeps a file that points at another entry from outliving it, as `pointer` and `tether` rules ask.
// Both use what is pointed at, so that it stays behind in line. Only a symlink tells its target, so
// only a tether also leaves with that.
class Dependencies {
 public:
  Dependencies(const policy::Rules& rules, KernelCache& kernel, const Tree& tree, LruOrder& order)
      : rules_(rules), kernel_(kernel), tree_(tree), order_(order) {}

  // Call when a symlink has got its home, or has lost it.
  void tether(Node& symlink);
  void untether(const Node& symlink);

  // Whether `seen` must hear of every `stat` of the node, so the kernel may not cache the answer.
  static bool watches(const Node& node) {
    return node.is_file() && node.links != nullptr && node.links->has(Link::kDependent);
  }
  // A tool that finds its value already there writes only the pointer, having used nothing.
  void seen(Node& node);
  // The node was opened or followed. That also uses what its entry is tethered to.
  void used(Node& node);
  // The name is new, or its file was written. A pointer then moves ahead of what it may point at.
  void arrived(const Link& link);

  // Whether a tool has just seen this value, and may be about to write a pointer to it.
  [[nodiscard]] bool is_awaited(const Item& entry) const;
  // Uses such a value now, as its pointer would have. It is then no longer awaited.
  void renew(Item& entry);

  // A tethered symlink that points at `path`, or at something beneath it, or null.
  [[nodiscard]] Node* tether_to(const std::string& path) const;

 private:
  using Tethers = std::multimap<std::string, Node*>;  // by the path that each points at
  // The tethers of one entry.
  struct TetherList {
    std::map<InodeNumber, Tethers::iterator> tethers;
    std::uint64_t next_use = 0;  // on the counter of uses
  };
  struct Sighting {
    NodeRef pointee;
    Timestamp when = 0;
    bool is_unused = false;  // since then
  };

  void use_targets(Node& node);
  void note_pointee(const Link& link, bool is_unused);
  [[nodiscard]] policy::FileVerdict verdict_on(const Link& link) const;
  [[nodiscard]] std::optional<std::string> path_pointed_at(const Node& symlink) const;

  const policy::Rules& rules_;
  KernelCache& kernel_;
  const Tree& tree_;
  LruOrder& order_;
  Tethers tethers_;
  std::size_t tether_bytes_ = 0;
  absl::btree_map<InodeNumber, InodeNumber> entries_;  // that each symlink is listed under
  absl::btree_map<InodeNumber, TetherList> lists_;
  absl::flat_hash_map<policy::RuleId, std::deque<Sighting>> recent_pointees_;
};

}  // namespace lrufs::cache
