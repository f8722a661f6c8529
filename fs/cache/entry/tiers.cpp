#include "fs/cache/entry/tiers.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <utility>

#include "fs/cache/tree/open_file.h"
#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

constexpr std::size_t kMostGhosts = std::size_t{1} << 19U;
constexpr std::size_t kReaderSlots = 1024;

// It is the same when the entry comes back. A stem's number is a hash of its name already.
policy::PathHash identity_of(const Item& item) {
  if (item.is_stem()) return policy::PathHash{static_cast<std::uint64_t>(item.number)};
  const Link* link = as_node(item)->links;
  return link != nullptr ? hash_of(*link) : policy::PathHash{};
}

// The main tier is in exact order of use, which `pointer` and `tether` rules rely on. So do the
// known tools, which expect a result to last until the end of the build that wrote it. That
// holds for all files in their folders, since a rule may name only one part of a result.
bool needs_lru(const Item& item) {
  const Node* node = as_node(item);
  if (node == nullptr || node->links == nullptr) return false;
  if (node->links->has(Link::kDependent)) return true;
  const Directory& folder = node->parent()->directory();
  return folder.of_known_tool &&
         (node->links->has(Link::kShared) ||
          (folder.facts->kind == FolderKind::kSplitByRule && !above(item)->is_stem()));
}

}  // namespace

Tiers::Tiers(const Deps& deps, policy::Policy policy)
    : deps_(deps),
      replacement_(policy::Replacement::make(policy, kMostGhosts)),
      has_probation_(replacement_->first_tier() == policy::Tier::kProbation),
      readers_(has_probation_ ? kReaderSlots : 0) {
  if (has_probation_) deps_.table.note_single_files();
}

// Opens that belong together are one reference: those that follow each other, in the cache or in a
// thread, those that overlap, and the first read of what another thread has just fetched for it.
void Tiers::referenced(Node& node, pid_t thread, std::uint64_t last_use) {
  Item* entry = has_probation_ ? entry_of(node) : nullptr;
  if (entry == nullptr) return;
  const Reader last = std::exchange(readers_[static_cast<std::size_t>(thread) % kReaderSlots],
                                    {thread, entry->number});
  if (entry->tier() != policy::Tier::kProbation || last_use_of(*entry) == last_use) return;
  if (last.thread == thread && last.entry == entry->number) return;
  const OpenFile* file = node.open_file();
  if (file != nullptr && file->handles.size() > 1) return;
  if (node.unread && !is_older(node.used_at(), policy::kQuietMs) &&
      !deps_.table.has_written(thread))
    return;
  if (replacement_->earns_main(
          {identity_of(*entry), last_use_of(*entry), oldest_rival_use(*entry), last_use})) {
    set_tier(*entry, policy::Tier::kMain);
  }
}

// A file shares its entry's tier, which it keeps if that falls apart.
void Tiers::before_use(Item& item) {
  Item* entry = has_probation_ ? entry_of(item) : nullptr;
  if (entry == nullptr) return;
  const bool on_probation =
      (entry->is_on_probation() || last_use_of(*entry) == 0) && !needs_lru(item);
  const policy::Tier tier = on_probation ? policy::Tier::kProbation : policy::Tier::kMain;
  set_tier(*entry, tier);
  set_tier(item, tier);
}

// A few steps keep up with ordinary work. The evictor does the rest.
void Tiers::after_use(Item& item) {
  constexpr int kStepsAtOnce = 4;
  const Item* entry = has_probation_ ? entry_of(item) : nullptr;
  if (entry == nullptr) return;
  for (Directory* folder = limiting(*entry); folder != nullptr; folder = limiting(folder->item)) {
    for (int count = 0; count < kStepsAtOnce && rebalance(*folder, entry); ++count) {
    }
  }
}

// A folder that left whole comes back a file at a time, so the folders above are recalled too.
void Tiers::named(const Link& link) {
  Item* entry = has_probation_ ? entry_of(*link.node) : nullptr;
  if (entry == nullptr) return;
  save(*entry);
  if (!entry->is_on_probation()) return;
  const std::uint64_t oldest = oldest_rival_use(*entry);
  bool is_earned = needs_lru(*link.node);
  for (const Item* at = entry; at->container() != nullptr && !is_earned; at = above(*at)) {
    is_earned = replacement_->earns_main({identity_of(*at), 0, oldest, deps_.root.last_use()});
  }
  if (is_earned) set_tier(*entry, policy::Tier::kMain);
}

void Tiers::replacing(const Node& former, Node& node) {
  if (has_probation_ && !former.is_on_probation() && !node.is_directory())
    set_tier(node, policy::Tier::kMain);
}

void Tiers::written(Node& node, pid_t thread) {
  const Item* entry = has_probation_ ? entry_of(node) : nullptr;
  if (entry == nullptr) return;
  readers_[static_cast<std::size_t>(thread) % kReaderSlots] = {thread, entry->number};
}

// What may still grow moves up only while its limits are about half unused. A pointer that moved up
// alone would outlast what it points at.
bool Tiers::rebalance(Directory& folder, const Item* growing) {
  if (!has_probation_) return false;
  if (replacement_->is_overfull(occupancy_of(folder))) {
    Item* oldest = deps_.entries.probation().oldest_main_in(folder);
    if (oldest != nullptr) set_tier(*oldest, policy::Tier::kProbation);
    return oldest != nullptr;
  }
  Item* first = first_in(folder);
  if (first == nullptr || first->tier() != policy::Tier::kProbation ||
      node_for(*first).links->has(Link::kDependent) || !has_room_for(*first)) {
    return false;
  }
  const bool may_grow = first == growing || is_in_use(*first);
  for (Directory* at = may_grow ? limiting(*first) : nullptr; at != nullptr;
       at = limiting(at->item)) {
    const policy::Occupancy now = occupancy_of(*at);
    if (!replacement_->has_room(now, at->sums().total)) return false;
  }
  set_tier(*first, policy::Tier::kMain);
  return true;
}

// An entry that is open or unfinished is next only when it is the oldest of both tiers, as under
// LRU.
Item* Tiers::next_in(const Directory& folder) const {
  Item* oldest = oldest_in(folder);
  if (oldest == nullptr || oldest == first_in(folder)) return oldest;
  Item* finished = first_finished_on_probation(folder);
  return finished != nullptr ? finished : oldest;
}

void Tiers::evicting(Directory& folder, Item& victim) {
  if (!has_probation_) return;
  replacement_->evicting(occupancy_of(folder), {identity_of(victim), victim.use(), victim.tier(),
                                                share_of(victim).total});
}

Item* Tiers::oldest_in(const Directory& folder) const {
  Item* first = first_in(folder);
  if (first == nullptr || first->tier() != policy::Tier::kProbation) return first;
  Item* of_main = deps_.entries.probation().oldest_main_in(folder);
  return of_main != nullptr && of_main->use() < first->use() ? of_main : first;
}

policy::Occupancy Tiers::occupancy_of(Directory& folder) const {
  const policy::Usage probation = deps_.entries.probation().usage_in(folder);
  return {static_cast<std::uint64_t>(folder.item.number), deps_.accounts.limits_of(folder),
          folder.sums().total - probation, probation};
}

Directory* Tiers::limiting(const Item& item) const {
  if (item.container() == nullptr) return nullptr;
  Directory* quota = Accounts::quota_at(folder_of(item));
  return quota != nullptr ? quota : &deps_.root;
}

bool Tiers::has_room_for(const Item& entry) const {
  const policy::Usage size = share_of(entry).total;
  for (Directory* folder = limiting(entry); folder != nullptr; folder = limiting(folder->item)) {
    if (!replacement_->has_room(occupancy_of(*folder), size)) return false;
  }
  return true;
}

// A search of the collections that leaves out whatever ranks behind the best so far.
Item* Tiers::first_finished_on_probation(const Directory& folder) const {
  constexpr int kMostVisited = 2048;
  Item* best = nullptr;
  absl::InlinedVector<Item*, 16> ahead{folder.order().first()};
  for (int count = 0; !ahead.empty() && count < kMostVisited; ++count) {
    Item* item = ahead.back();
    ahead.pop_back();
    if (item == nullptr || item->tier() != policy::Tier::kProbation ||
        (best != nullptr && item->use() >= best->use())) {
      continue;
    }
    ahead.push_back(item->container()->order().after(*item));
    if (is_being_filled(*item)) continue;
    if (!is_entry(*item)) {
      ahead.push_back(as_container(*item)->order().first());
    } else if (!is_in_use(*item) && !deps_.table.may_be_unfinished(*item)) {
      best = item;
    }
  }
  return best;
}

// The entry competes with those under the innermost limit that is near enough to matter.
std::uint64_t Tiers::oldest_rival_use(const Item& entry) const {
  Directory* folder = limiting(entry);
  while (folder != &deps_.root &&
         folder->sums().total.bytes < deps_.accounts.limits_of(*folder).max_size / 2) {
    folder = limiting(folder->item);
  }
  const Item* oldest = deps_.entries.probation().oldest_main_in(*folder);
  return oldest != nullptr ? std::uint64_t{oldest->use()} : 0;
}

void Tiers::set_tier(Item& entry, policy::Tier tier) {
  const bool on_probation = tier == policy::Tier::kProbation;
  if (entry.is_on_probation() == on_probation) return;
  deps_.entries.set_probation(entry, on_probation);
  save(entry);
}

// Any of a stem's files may be the one that speaks for it at the next mount.
void Tiers::save(Item& entry) {
  if (!entry.is_stem()) return deps_.dirty.note_use(*as_node(entry));
  const auto& files = as_container(entry)->order();
  int files_left = 64;
  for (Item* file = files.first(); file != nullptr && files_left-- > 0; file = files.after(*file)) {
    deps_.dirty.note_use(*as_node(*file));
  }
}

}  // namespace lrufs::cache
