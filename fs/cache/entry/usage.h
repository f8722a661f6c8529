#pragma once

#include "fs/cache/tree/directory.h"
#include "policy/budget.h"

// What an item is to eviction, and what it counts for. These only look.
//
// An entry is a file or a symlink, or a container that is evicted at once: a stem, a group or a
// whole folder. The outermost one counts. Any other directory is a collection.
namespace lrufs::cache {

// Whether a folder is one value by what has happened to it, and not by a `group` rule.
bool is_whole(const Directory& directory);
// Whether the item would be an entry if it were in no other.
bool is_entry(const Item& item);

// The directory whose sums have the item, or null. An open file without a name has one too.
Directory* folder_of(const Item& item);

// The entry that the item is or is in, or null. A file without a name is in none.
Item* entry_of(Item& item);
// The same without whole folders: what --max-entry-size bounds.
Item* rule_entry_of(Item& item);

// The outermost group or whole folder around this one. It is no entry if all of its files are at
// home elsewhere.
Item* value_around(Directory& folder);

// Whether nothing in the item may be evicted, by a rule or a pin of its own or in it.
bool is_kept(const Item& item);
// Whether a directory above the item has a pin.
bool is_beneath_pin(const Item& item);
// Whether something in the item is open.
bool is_in_use(const Item& item);
// Removed by lrufs, alone or with its entry.
bool is_evicted(const Node& node);

// What the item adds to its container's sums.
Sums share_of(const Item& item);
std::uint64_t last_use_of(const Item& item);

// The node that stands for the item in listings: itself, or a stem's latest file.
Node& node_for(Item& item);

}  // namespace lrufs::cache
