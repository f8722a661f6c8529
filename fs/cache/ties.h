#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "fs/cache/ledger.h"
#include "fs/cache/node.h"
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

  Ties(Ledger& ledger, std::filesystem::path mount_point)
      : ledger_(ledger), mount_point_(std::move(mount_point)) {}

  // Call whenever the node's names have changed.
  void assign(Node& node, const Roles& roles);

  // The node was opened.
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
  };

  [[nodiscard]] std::optional<std::string> path_pointed_at(const Node& symlink) const;

  Ledger& ledger_;
  std::filesystem::path mount_point_;
  absl::flat_hash_map<const Node*, Tie> ties_;
  Tethers tethers_;
  absl::flat_hash_map<policy::RuleId, std::deque<NodeRef>> recent_pointees_;
};

}  // namespace lrufs::cache
