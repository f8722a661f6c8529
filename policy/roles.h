#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string_view>

#include "policy/rules.h"

// What the rules make of a name. A role follows from the role of its folder and from the names that
// are there now, and never from the order in which they came.
//
// The kinds of rule come down to four ideas:
//
//   boundary     where an entry ends                   group, split, marker
//   companions   which files of a folder are one       stem, sidecar, series
//   dependency   what must not outlive what            pointer, tether
//   attribute    how a file or a folder is treated     keep, atomic, share, quota
//
// A default rule may match by chance inside some package, so it claims less than a user's. All of
// that difference is here.
namespace lrufs::policy {

enum class NameType { kAbsent, kFile, kDirectory };

// Tells what one folder has under a name.
using Contents = absl::FunctionRef<NameType(std::string_view)>;

// All that the names in a folder need to know of it.
struct FolderRole {
  Scope scope{};
  bool is_group : 1 = false;
  bool in_group : 1 = false;        // itself, or by a folder above
  bool in_users_group : 1 = false;  // which falls apart when it is renamed away
  bool is_value : 1 = false;        // a group that is no draft: two of them make a collection
  bool kept : 1 = false;
  bool is_split : 1 = false;
  bool parts_marked : 1 = false;   // not even a marker makes a folder above it whole
  bool has_marker : 1 = false;     // which makes it whole
  bool marks_parent : 1 = false;   // and the folder that holds it too, unless that is the root
  bool in_marked : 1 = false;      // itself, or by a folder above
  bool holds_settings : 1 = true;  // the default `keep` rules reach the names in it

  bool operator==(const FolderRole&) const = default;
};

// Each rule here takes effect.
struct FolderRuling : DirectoryVerdict {
  FolderRole role;
  std::optional<RuleId> marker;
  std::optional<RuleId> parts;  // it shows that the folder, and each above, is a collection
};

struct FileRole : FileVerdict {
  std::optional<RuleId> parts;  // it shows that its folder, and each above, is a collection
  bool parts_marked = false;    // even one with a marker
  bool is_tag = false;          // kept in a collection, but not in a whole folder
  bool decides_stems = false;   // those of other names in its folder
  bool of_known_tool = false;   // it tells the folder of a flat cache
};

// The mount's root is a collection, and is never kept.
inline FolderRole root_role(const Rules& rules) {
  return {.scope = rules.root()};
}

FolderRuling classify_folder(const Rules& rules, const FolderRole& parent, std::string_view name,
                             Contents inside);

// A file without a stem is in `sidecar_stem_of(name)`, if it has sidecars.
FileRole classify_file(const Rules& rules, const FolderRole& parent, std::string_view name,
                       Contents beside);

}  // namespace lrufs::policy
