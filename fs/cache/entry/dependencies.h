#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "fs/cache/entry/entries.h"
#include "fs/cache/tree/kernel_cache.h"
#include "fs/cache/tree/node.h"
#include "fs/cache/tree/tree.h"
#include "policy/rules.h"

namespace lrufs::cache {

// Keeps a file that points at another entry from outliving it, as `pointer` and `tether` rules ask.
class Ties {
 public:
  struct Roles {
    std::optional<policy::RuleId> pointer;
    std::optional<policy::RuleId> pointee;
    bool tether = false;
  };

  Ties(Kernel& kernel, const Tree& tree, Ledger& ledger, std::filesystem::path mount_point)
      : kernel_(kernel), tree_(tree), ledger_(ledger), mount_point_(std::move(mount_point)) {}

  // Call whenever the node's names have changed.
  void assign(Node& node, const Roles& roles);

  // Whether `seen` must hear of every `stat` of the node, so the kernel may not cache the answer.
  static bool watches(const Node& node) { return node.tied && node.is_file(); }
  // A tool that finds its value already there writes only the pointer, having used nothing.
  void seen(Node& node);
  // The node was opened or followed. That also uses what its entry is tethered to.
  void used(Node& node);
  // The node was written, or was given a name. A pointer then moves ahead of what it may point at.
  void arrived(Node& node);
  // Dooms the entries with a symlink to `path`, or to something beneath it.
  void cut(const std::string& path, Cause cause);

 private:
  using Tethers = std::multimap<std::string, Node*>;  // by the path that each points at

  struct Tie {
    Roles roles;
    std::optional<Tethers::iterator> tether;
    const Entry* entry = nullptr;  // that the tether is listed under
  };

  // The tethers of one entry.
  struct Mooring {
    std::map<InodeNumber, Tethers::iterator> tethers;
    std::uint64_t next_pull = 0;  // on the ledger's counter of uses
  };

  struct Sighting {
    NodeRef pointee;
    Timestamp when = 0;
  };

  void untie(const Node& node);
  void use_targets(const Entry& entry);
  [[nodiscard]] std::optional<std::string> path_pointed_at(const Node& symlink) const;

  Kernel& kernel_;
  const Tree& tree_;
  Ledger& ledger_;
  std::filesystem::path mount_point_;
  absl::flat_hash_map<const Node*, Tie> ties_;
  Tethers tethers_;
  absl::flat_hash_map<const Entry*, Mooring> moorings_;
  absl::flat_hash_map<policy::RuleId, std::deque<Sighting>> recent_pointees_;
};

}  // namespace lrufs::cache
