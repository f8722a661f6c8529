#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fs/cache/entry/dependencies.h"
#include "fs/cache/entry/entries.h"
#include "fs/cache/entry/stems.h"
#include "fs/cache/stats/counters.h"
#include "fs/cache/tree/tree.h"
#include "policy/rules.h"

namespace lrufs::cache {

// Applies the rules: puts each node in the entry that its names call for.
//
// A directory has an entry only if it is a group or inside one. A file belongs to the first group
// that it is linked into, else to its first stem, else to itself.
class Grouper {
 public:
  Grouper(policy::Rules rules, Tree& tree, Journal& journal, Ledger& ledger, Ties& ties,
          Meter& meter);

  policy::Rules& rules() { return rules_; }
  [[nodiscard]] const absl::flat_hash_set<Node*>& folders() const { return folders_; }

  // Call after a node's names or pin have changed, and when a nameless file is opened or closed.
  // For a directory it covers all beneath.
  void place(Node& node);
  // An evicted group is no longer a top-level folder, though its nodes are placed only later.
  void disown(Node& group) { folders_.erase(&group); }

  // The group or stem that a file of this name would be in, if that exists yet.
  [[nodiscard]] Entry* entry_at(Node& parent, std::string_view name) const;
  // Whether a new node of this name and type would be a new entry.
  bool starts_entry(Node& parent, std::string_view name, mode_t mode);
  // Whether this name of a file in `entry` is kept, or is part of another group or stem.
  [[nodiscard]] bool is_needed_elsewhere(const Link& link, const Entry& entry) const;

  // The files of an entry that is not a group.
  [[nodiscard]] std::vector<NodeRef> files_of(const Entry& entry) const;
  // The files of a group that have several names.
  [[nodiscard]] std::vector<NodeRef> linked_files_of(const Entry& group) const;

 private:
  // What the rules make of all of a file's names together.
  struct Home {
    Entry* group = nullptr;
    std::optional<Stems::Key> stem;
    Node* folder = nullptr;
    NodeRef principal;  // the file that it is a sidecar of
    Ties::Roles roles;
    bool kept = false;
    bool atomic = false;
    bool shared = false;
    bool sidecar = false;
  };

  [[nodiscard]] Home home_of(const Node& node) const;
  [[nodiscard]] std::optional<Stems::Key> stem_of(Node& parent, std::string_view name,
                                                  const policy::FileVerdict& verdict) const;
  void place_file(Node& node);
  void place_alone(Node& node);
  void place_beneath(Node& top);
  // Gives whether the files in it must be placed again.
  bool place_directory(Node& node);
  void set_folder(Node& node, Node& folder);
  void note_linked(Node& node, const Entry* former);

  policy::Rules rules_;
  Tree& tree_;
  Journal& journal_;
  Ledger& ledger_;
  Ties& ties_;
  Meter& meter_;
  Stems stems_;
  absl::flat_hash_set<Node*> folders_;
  absl::flat_hash_map<const Entry*, absl::flat_hash_set<Node*>> linked_files_;
};

}  // namespace lrufs::cache
