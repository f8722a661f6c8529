#pragma once

#include <optional>
#include <string_view>

#include "fs/cache/entry/accounts.h"
#include "fs/cache/entry/dependencies.h"
#include "fs/cache/entry/folder_inference.h"
#include "fs/cache/entry/stems.h"
#include "policy/rules.h"

namespace lrufs::cache {

// Applies the rules to one name at a time, and puts its node in the container that they call for.
//
// A file with several names has its home at the first of those with the strongest claim.
class Grouper {
 public:
  struct Deps {
    policy::Rules& rules;
    Tree& tree;
    DirtyNodes& dirty;
    Entries& entries;
    LruOrder& order;
    Stems& stems;
    Accounts& accounts;
    Dependencies& dependencies;
    FolderInference& inference;
  };

  // The bits of a claim. No quota may take a kept file's home, or it could refuse that file's
  // bytes.
  static constexpr unsigned kInStem = 1;
  static constexpr unsigned kInGroup = 2;
  static constexpr unsigned kInQuota = 4;
  static constexpr unsigned kKept = 8;
  static constexpr unsigned kPinned = 15;

  explicit Grouper(const Deps& deps);

  Link& add(Place place, Node& node);
  void remove(Link& link);
  // The file's names before this one are about to be removed, so its home moves away from them.
  void give_up_names_before(Link& link);

  // Call when a name is new, or what is above it has changed. It does not reach beneath a
  // directory: see Regrouper.
  void place(Link& link);
  // Call when a node without a name is opened or closed. An evicted file counts as one.
  void place_unlinked(Node& node);
  // Makes an open file without a name count toward the quotas at and above `folder`, if any.
  void place_unnamed(Node& file, Directory* folder);
  void set_pin(Node& node, bool pinned);
  // Pins a file by this one of its names.
  void pin_name(Link& link);

  // The group or stem that a file of this name would be in, if that exists yet.
  [[nodiscard]] Item* entry_at(Place place) const;
  // Whether a new node of this name and type would count as a new entry.
  bool starts_entry(Place place, mode_t mode);

 private:
  // What the rules make of one name of a file.
  struct Placement {
    policy::FileVerdict verdict;
    std::optional<policy::StemKey> stem;
    unsigned claim = 0;
  };

  [[nodiscard]] Placement placement_of(const Link& link) const;
  [[nodiscard]] std::optional<policy::StemKey> stem_of(Place place,
                                                       const policy::FileVerdict& verdict) const;
  void place_file(Link& link);
  void place_directory(Link& link);
  bool elect_home(Node& node, unsigned strongest);
  [[nodiscard]] bool is_tag(const Link& link, const policy::FileVerdict& verdict) const;
  void move_home(Node& node, const Placement& placement);
  void move(Node& node, Container* container);
  void split_for(Directory& folder, const policy::FileVerdict& verdict);
  void split_despite_markers(Directory& folder);

  Deps deps_;
};

}  // namespace lrufs::cache
