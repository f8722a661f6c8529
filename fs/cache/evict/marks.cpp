#include "fs/cache/evict/marks.h"

#include <spdlog/spdlog.h>

#include "fs/cache/evict/protection.h"
#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

// For so long a lost folder may be made again by whoever was filling it.
constexpr std::uint64_t kAwaitedMs = 60'000;

bool awaits_files(const Item& item) {
  const Directory* folder = as_directory(item);
  if (folder == nullptr) return false;
  const FolderKind kind = kind_of(*folder);
  const bool is_new = kind == FolderKind::kFilledAtOnce && folder->facts->added_at == 0;
  return is_new || kind == FolderKind::kBeingFilled;
}

}  // namespace

std::optional<Cause> Marks::cause_of(const Item& item) const {
  const auto found = marks_.find(item.number);
  return found != marks_.end() ? std::optional(found->second.cause) : std::nullopt;
}

// A rename may have put what was marked into another entry, or made a collection of it.
std::optional<Marks::Due> Marks::first_due() const {
  for (const auto& [number, mark] : marks_) {
    Item* marked = find(number);
    if (marked == nullptr || is_protected(*marked, mark.cause)) return Due{number};
    Item* entry = entry_of(*marked);
    if (entry == nullptr && mark.awaits_files) {
      if (awaits_files(*marked)) continue;
      if (!is_value(*as_directory(*marked))) return Due{number};
    }
    if (entry == nullptr) entry = marked;
    if (is_protected(*entry, mark.cause)) return Due{number};
    if (!is_in_use(*entry)) return Due{number, entry, mark.cause};
  }
  return std::nullopt;
}

// A stem falls apart when it loses its last sidecar or the marker of a series, so each of its files
// takes the mark along.
void Marks::add(Item& entry, Cause cause) {
  if (is_protected(entry, cause)) {
    spdlog::warn("{} is kept, so it stays although it has lost a part", path_of(node_for(entry)));
    return;
  }
  if (!marks_.contains(entry.number) || cause == Cause::kDamaged) {
    marks_[entry.number] = {cause, awaits_files(entry)};
    dirty_.note_change(node_for(entry));
  }
  if (!entry.is_stem()) return;
  const auto& files = as_container(entry)->order();
  for (Item* file = files.first(); file != nullptr; file = files.after(*file)) {
    add(*file, cause);
  }
}

// Bytecode that leaves singly is no part of the folders above.
void Marks::add_around(Directory& folder, Cause cause) {
  for (Directory* at = &folder; at != nullptr; at = at->parent()) {
    if (is_value(*at)) add(at->item, cause);
    const Link* link = at->node().links;
    const bool is_bytecode = link != nullptr && link->name() == policy::kBytecodeFolder;
    if (is_bytecode && at->facts->kind == FolderKind::kLostFiles && !at->role().in_group) break;
  }
}

void Marks::remove(InodeNumber mark) {
  if (Item* marked = find(mark)) dirty_.note_change(node_for(*marked));
  marks_.erase(mark);
}

void Marks::add_if_made_again(policy::PathHash path, Timestamp lost_at) {
  if (!is_older(lost_at, kAwaitedMs)) lost_folders_[path] = lost_at;
}

void Marks::made(Directory& folder) {
  if (lost_folders_.empty()) return;
  const auto lost = lost_folders_.extract(hash_of(*folder.node().links));
  if (lost && !is_older(lost.mapped(), kAwaitedMs) && awaits_files(folder.item)) {
    add(folder.item, Cause::kLost);
  }
}

Item* Marks::find(InodeNumber mark) const {
  Item* marked = tree_.find(mark);
  if (marked == nullptr) marked = stems_.find(mark);
  const bool is_there = marked != nullptr && node_for(*marked).has_name() &&
                        !is_evicted(node_for(*marked)) && !is_in_leaving_entry(*marked);
  return is_there ? marked : nullptr;
}

}  // namespace lrufs::cache
