#include "fs/cache/evict/marks.h"

#include <spdlog/spdlog.h>

#include "fs/cache/evict/protection.h"
#include "fs/util/clock.h"

namespace lrufs::cache {

namespace {

bool awaits_files(const Item& item) {
  const Directory* folder = as_directory(item);
  return folder != nullptr && !folder->in_group && !folder->has_marker &&
         folder->kind == FolderKind::kFilledAtOnce &&
         (folder->writers > 0 || folder->added_at == 0);
}

bool has_proved_a_collection(const Item& item) {
  const Directory* folder = as_directory(item);
  return folder != nullptr && !folder->in_group && !is_whole(*folder) &&
         folder->kind >= FolderKind::kAddedToLater;
}

}  // namespace

std::optional<Cause> Marks::cause_of(const Item& item) const {
  const auto found = item.marked ? causes_.find(item.number) : causes_.end();
  return found != causes_.end() ? std::optional(found->second) : std::nullopt;
}

void Marks::add(Item& entry, Cause cause) {
  if (is_protected(entry, cause)) {
    spdlog::warn("{} is kept, so it stays although it has lost a part", path_of(node_for(entry)));
    return;
  }
  if (entry.marked && cause != Cause::kDamaged) return;
  entry.marked = true;
  causes_[entry.number] = cause;
  dirty_.note_change(node_for(entry));
}

void Marks::add_once_filled(Directory& folder) {
  add(folder.item, Cause::kLost);
  if (folder.item.marked) unfinished_.insert(folder.item.number);
}

void Marks::add_if_made_again(policy::PathHash path) {
  lost_folders_[path] = now();
}

void Marks::made(Directory& folder) {
  constexpr std::uint64_t kLongestMs = 60'000;
  const auto lost = lost_folders_.extract(folder.path_hash);
  if (lost && !is_older(lost.mapped(), kLongestMs) && awaits_files(folder.item))
    add_once_filled(folder);
}

// A rename may have put what was marked into another entry, or made a collection of it.
std::optional<Marks::Due> Marks::take_due() {
  for (const auto& mark : causes_) {
    const auto [number, cause] = mark;  // copied, since it is erased below
    Item* marked = tree_.find(number);
    if (marked == nullptr) marked = stems_.find(number);
    Item* entry = nullptr;
    if (marked != nullptr && marked->marked && node_for(*marked).has_name() &&
        !is_evicted(node_for(*marked))) {
      entry = entry_of(*marked);
      if (entry == nullptr) entry = marked;
      if (unfinished_.contains(number) && awaits_files(*marked)) continue;
      if (unfinished_.contains(number) && has_proved_a_collection(*marked)) entry = nullptr;
      if (is_protected(*marked, cause)) entry = nullptr;
      if (entry != nullptr && is_in_use(*entry)) continue;
      marked->marked = false;
      dirty_.note_change(node_for(*marked));
    }
    causes_.erase(number);
    unfinished_.erase(number);
    return Due{entry, cause};
  }
  return std::nullopt;
}

}  // namespace lrufs::cache
