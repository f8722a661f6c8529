#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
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

// What the rules make of a node.
struct Roles {
  std::optional<policy::RuleId> pointer;
  std::optional<policy::RuleId> pointee;
  bool tether = false;
};

// Keeps a file that points at another entry from outliving it, as `pointer` and `tether` rules ask.
class Dependencies {
 public:
  Dependencies(KernelCache& kernel, const Tree& tree, LruOrder& order,
               std::filesystem::path mount_point)
      : kernel_(kernel), tree_(tree), order_(order), mount_point_(std::move(mount_point)) {}

  // Call whenever the node has been placed. One with several names keeps the roles that it had.
  void assign(Node& node, Roles roles);

  // Whether `seen` must hear of every `stat` of the node, so the kernel may not cache the answer.
  static bool watches(const Node& node) { return node.has_dependency && node.is_file(); }
  // A tool that finds its value already there writes only the pointer, having used nothing.
  void seen(Node& node);
  // The node was opened or followed. That also uses what its entry is tethered to.
  void used(Node& node);
  // The node was written, or was given a name. A pointer then moves ahead of what it may point at.
  void arrived(Node& node);

  // Whether a tethered symlink points at `path`, or at something beneath it.
  [[nodiscard]] bool has_tether_to(const std::string& path) const;
  // Gives one of those, which is then tethered no more, or null.
  Node* take_tether_to(const std::string& path);

 private:
  using Tethers = std::multimap<std::string, Node*>;  // by the path that each points at

  struct Dependency {
    Roles roles;
    std::optional<Tethers::iterator> tether;
    InodeNumber entry{};  // that the tether is listed under
  };

  // The tethers of one entry.
  struct DependencyList {
    std::map<InodeNumber, Tethers::iterator> tethers;
    std::uint64_t next_use = 0;  // on the counter of uses
  };

  struct Sighting {
    NodeRef pointee;
    Timestamp when = 0;
  };

  Roles unassign(Node& node);
  void use_targets(const Item& entry);
  [[nodiscard]] Node* tether_to(const std::string& path) const;
  [[nodiscard]] std::optional<std::string> path_pointed_at(const Node& symlink) const;

  KernelCache& kernel_;
  const Tree& tree_;
  LruOrder& order_;
  std::filesystem::path mount_point_;
  absl::btree_map<InodeNumber, Dependency> dependencies_;
  Tethers tethers_;
  std::size_t tether_bytes_ = 0;
  absl::btree_map<InodeNumber, DependencyList> lists_;
  absl::flat_hash_map<policy::RuleId, std::deque<Sighting>> recent_pointees_;
};

}  // namespace lrufs::cache
