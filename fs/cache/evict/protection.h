#pragma once

#include "fs/cache/api/stats.h"
#include "fs/cache/entry/usage.h"

// What lrufs may not remove. These only look.
namespace lrufs::cache {

// Whether a rule or a pin stands against removing the entry for this cause. Only damage outranks
// those, since no user can bring it about.
bool is_protected(const Item& entry, Cause cause);

inline bool may_remove(const Item& entry, Cause cause) {
  return !is_in_use(entry) && !is_protected(entry, cause);
}

// The first of the file's other names that is kept, or is a part of another entry, or null.
Link* first_needed_name(const Node& file);

// Whether something in a whole folder must outlast it.
bool leaves_something(const Directory& folder);
// Whether this name in such a folder may go with the rest of it.
bool may_remove_from_folder(const Link& link);

// Whether its users could not make the folder again, or not with its quota.
inline bool is_set_up(const Directory& folder) {
  return folder.facts->kind == FolderKind::kSetUp || folder.facts->has_quota();
}
bool may_remove_empty(Node& directory);

}  // namespace lrufs::cache
