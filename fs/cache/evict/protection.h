#pragma once

#include "fs/cache/api/stats.h"
#include "fs/cache/entry/usage.h"

// What lrufs may not remove. Every removal asks here.
namespace lrufs::cache {

// Whether a rule or a pin stands against removing the entry for this cause. Only damage outranks
// those, since no user can bring it about.
bool is_protected(const Item& entry, Cause cause);

inline bool may_remove(const Item& entry, Cause cause) {
  return !is_in_use(entry) && !is_protected(entry, cause);
}

// Whether this name of a file may go along with another one, which was evicted: not if it is kept,
// or is part of another entry.
bool may_remove_other_name(const Link& link);
// The first of the file's other names that may not, or null.
Link* first_needed_name(const Node& file);

// Whether this name in a whole folder may go with the rest of it.
bool may_remove_from_folder(const Link& link);

bool may_remove_empty(Node& directory);

}  // namespace lrufs::cache
