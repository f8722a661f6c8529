#include "fs/cache/evict/limit_check.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "fs/cache/evict/quota_links.h"
#include "fs/cache/tree/open_file.h"
#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

Refusal no_room(std::uint64_t size) {
  const std::string what = size > 0 ? fmt::format(" for {} bytes", size) : "";
  return {Cause::kNoRoom, size, "open and kept entries leave no room" + what};
}

Directory* first_quota(Node* folder) {
  return folder != nullptr ? Accounts::quota_at(&folder->directory()) : nullptr;
}

std::uint64_t bytes_in(const Item* item) {
  return item != nullptr ? share_of(*item).total.bytes : 0;
}

// What could be evicted anyway makes no more room by being replaced, and what is open stays.
std::uint64_t room_released(const Node* replaced, const Item* entry) {
  if (replaced == nullptr || replaced->open_file() != nullptr) return 0;
  return entry != nullptr ? bytes_in(replaced) : share_of(*replaced).held.bytes;
}

}  // namespace

int Refusal::code() const {
  if (cause == Cause::kTooLarge || cause == Cause::kOverQuota) return EFBIG;
  return cause == Cause::kStoreFailed ? EIO : ENOSPC;
}

// What is held depends on which folders are whole, but only a full cache needs to know.
template <typename Fits>
bool LimitCheck::has_room(Node* folder, const policy::Usage& more, Fits fits) {
  const auto holds_for_all = [&](const auto& test) {
    for (Directory* quota = first_quota(folder); quota != nullptr;
         quota = Accounts::next_quota(*quota)) {
      if (!test(deps_.accounts.budget_of(*quota))) return false;
    }
    return test(deps_.entries.budget());
  };
  const auto needs_no_eviction = [&](const policy::Budget& budget) {
    const policy::Budget all_held{budget.limits, budget.total, budget.total};
    return !all_held.obstacle_to(more) && budget.total.bytes <= budget.limits.max_size;
  };
  if (!holds_for_all(needs_no_eviction)) {
    deps_.inference.poll();
    run_slice([this] { return deps_.inference.step(); });
  }
  return holds_for_all(fits) || (deps_.inference.confirm_additions() && holds_for_all(fits));
}

std::optional<Refusal> LimitCheck::growth(Node& file, std::uint64_t size) {
  if (size <= file.bytes()) return std::nullopt;
  const std::uint64_t more = size - file.bytes();
  const Item* entry = rule_entry_of(file);
  const Directory* home = folder_of(file);
  Node* folder = home != nullptr ? &home->node() : nullptr;
  if (auto refusal = entry_size(folder, bytes_in(entry ? entry : &file), more)) {
    return refusal;
  }
  const std::uint64_t pending = share_of(file).uncounted.bytes;
  const auto fits = [&](const policy::Budget& budget) {
    return budget.allows_growth(pending, more);
  };
  if (has_room(folder, {.bytes = more}, fits)) return std::nullopt;
  return no_room(size);
}

std::optional<Refusal> LimitCheck::counting(Node& file) {
  policy::Usage more = share_of(*rule_entry_of(file)).uncounted;
  more.bytes = share_of(file).uncounted.bytes;
  const auto fits = [&](const policy::Budget& budget) { return !budget.obstacle_to(more); };
  if (has_room(file.parent(), {}, fits)) return std::nullopt;
  return no_room(0);
}

// A directory that holds only further names of files counts as one that could be removed, and
// proves not to be when the limit stays exceeded.
std::optional<Refusal> LimitCheck::new_name(Place place, mode_t mode) {
  const policy::Budget now = deps_.entries.budget();
  if (now.total.entries < now.limits.max_entries && now.total.inodes < now.limits.max_inodes) {
    return std::nullopt;
  }
  const Entries::InUse parent(deps_.entries, place.parent);
  const policy::Usage more{.entries = deps_.grouper.starts_entry(place, mode) ? 1U : 0U,
                           .inodes = 1};
  const auto fits = [&](const policy::Budget& budget) {
    return !budget.obstacle_to(more) &&
           (budget.excess().inodes == 0 || deps_.evictor.has_backlog());
  };
  if (has_room(nullptr, more, fits) ||
      (deps_.inference.split_for_new_name(place.parent.directory()) &&
       has_room(nullptr, more, fits))) {
    return std::nullopt;
  }
  return no_room(0);
}

std::optional<Refusal> LimitCheck::arrival(Node& node, Place place, Node* replaced,
                                           std::uint64_t linked) {
  const std::uint64_t bytes = bytes_in(&node);
  const std::uint64_t freed = bytes_in(replaced);
  const bool in_group = place.parent.directory().in_group;
  Item* entry = !node.is_directory() || in_group ? deps_.grouper.entry_at(place) : nullptr;
  std::optional<Refusal> refusal;
  if (entry == nullptr) {
    const std::uint64_t size = node.is_directory() ? largest_group(node, place) : bytes;
    if (node.is_directory() || place.parent.directory().in_quota) {
      refusal = entry_size(&place.parent, 0, size);
    }
  } else if (entry != rule_entry_of(node)) {
    const bool replaces_member = replaced != nullptr && rule_entry_of(*replaced) == entry;
    refusal = entry_size(&place.parent, bytes_in(entry) - (replaces_member ? freed : 0), bytes);
  }

  if (!place.parent.directory().in_quota) return refusal;
  const std::uint64_t needed = entry != nullptr ? bytes + linked : room_needed(node, place, linked);
  const std::uint64_t released = room_released(replaced, entry);
  for (Directory* quota = first_quota(&place.parent); quota != nullptr && !refusal;
       quota = Accounts::next_quota(*quota)) {
    if (is_within(node, quota->node())) break;
    const policy::Budget budget = deps_.accounts.budget_of(*quota);
    if (needed > budget.limits.max_size) return entry_size(&quota->node(), 0, needed);
    if (budget.obstacle_to({.bytes = needed - std::min(needed, released)}))
      refusal = no_room(needed);
  }
  return refusal;
}

std::optional<std::uint64_t> LimitCheck::linked_bytes(const Node& node, const Link* leaving,
                                                      Place place) {
  Directory& parent = place.parent.directory();
  const Directory* quota = Accounts::quota_at(&parent);
  if (!node.is_directory()) {
    const bool stays = leaving != nullptr && leaving->parent == &place.parent;
    if (quota != nullptr && !stays && would_span_quotas(node, leaving, *quota)) return std::nullopt;
    return 0;
  }
  Directory& folder = node.directory();
  if (!folder.had_linked_name) return 0;
  std::uint64_t limit = deps_.accounts.own_quota(folder);
  if (limit == 0) {
    const policy::DirectoryVerdict verdict = deps_.rules.directory(parent.scope, place.name);
    limit = verdict.quota ? verdict.quota_size : policy::kUnlimited;
  }
  if (limit != policy::kUnlimited) quota = &folder;
  if (quota == nullptr || quota == Accounts::quota_at(&folder)) return 0;
  return bytes_linked_into(folder, *quota);
}

std::optional<Refusal> LimitCheck::new_file(Place place, std::uint64_t size) {
  if (auto refusal = entry_size(&place.parent, bytes_in(deps_.grouper.entry_at(place)), size)) {
    return refusal;
  }
  const policy::Usage more{.bytes = size, .entries = 1, .inodes = 1};
  const auto fits = [&](const policy::Budget& budget) { return !budget.obstacle_to(more); };
  if (has_room(&place.parent, more, fits)) return std::nullopt;
  return no_room(size);
}

void LimitCheck::report(const Node& node, std::string path, const Refusal& refusal) {
  spdlog::warn("rejected {}: {}", path.empty() ? "a removed file" : path, refusal.reason);
  deps_.counters.rejected(node);
  if (path.empty()) return;
  const Removal removal{std::move(path), refusal.cause, now(), refusal.size};
  deps_.history.watchers().tell(removal);
  deps_.history.record(removal);
}

std::optional<Refusal> LimitCheck::entry_size(Node* folder, std::uint64_t present,
                                              std::uint64_t more) const {
  const auto too_large = [&](Cause cause, const std::string& name, std::uint64_t limit) {
    return Refusal{cause, present + more,
                   fmt::format("its entry would have {} bytes, and {} is {} bytes", present + more,
                               name, limit)};
  };
  const policy::Budget budget = deps_.entries.budget();
  if (!budget.allows_entry(present, more)) {
    const bool has_own_limit = budget.limits.max_entry_size < budget.limits.max_size;
    return too_large(Cause::kTooLarge, has_own_limit ? "--max-entry-size" : "--max-size",
                     budget.limits.entry_limit());
  }
  for (Directory* quota = first_quota(folder); quota != nullptr;
       quota = Accounts::next_quota(*quota)) {
    const std::uint64_t limit = deps_.accounts.of(*quota).quota();
    if (more > 0 && present + more > limit) {
      return too_large(Cause::kOverQuota, "the quota of " + path_of(quota->node()), limit);
    }
  }
  return std::nullopt;
}

// The files of a collection may push each other out, unless they will be kept or be one entry.
std::uint64_t LimitCheck::room_needed(Node& node, Place place, std::uint64_t linked) {
  const Sums share = share_of(node);
  if (!node.is_directory()) return share.total.bytes;
  Directory& parent = place.parent.directory();
  const policy::DirectoryVerdict verdict = deps_.rules.directory(parent.scope, place.name);
  const bool is_one = verdict.group || is_whole(node.directory()) || is_entry(node) ||
                      value_around(parent) != nullptr;
  const bool stays = verdict.keep || place.parent.pinned || is_beneath_pin(place.parent);
  return is_one || stays ? share.total.bytes + linked : share.held.bytes;
}

// The bytes of the largest group that the directory would make, or hold, under that name. It looks
// only where there are enough of them to matter.
std::uint64_t LimitCheck::largest_group(const Node& directory, Place place) {
  const std::uint64_t limit = deps_.entries.limits().entry_limit();
  std::uint64_t largest = 0;
  std::vector pending{std::pair(&directory.directory(),
                                deps_.rules.directory(place.parent.directory().scope, place.name))};
  while (!pending.empty()) {
    const auto [folder, verdict] = pending.back();
    pending.pop_back();
    if (verdict.group) largest = std::max(largest, folder->sums.total.bytes);
    if (verdict.group || folder->sums.total.bytes <= limit) continue;
    std::uint32_t left = folder->subdirectories;
    for (auto link = folder->children.begin(); left > 0; ++link) {
      if (!(*link)->node->is_directory()) continue;
      --left;
      if (bytes_in((*link)->node) <= limit) continue;
      pending.emplace_back(&(*link)->node->directory(),
                           deps_.rules.directory(verdict.scope, (*link)->name()));
    }
  }
  return largest;
}

}  // namespace lrufs::cache
