#include "fs/cache/admin/clearing.h"

#include "fs/cache/evict/protection.h"
#include "fs/util/clock.h"

namespace lrufs::cache {

// A file that outlives its entry under another name may turn up behind the walk, hence the passes.
bool Clearing::step() {
  if (!survivors_) survivors_ = parts_.remover.survivors();
  if (!entries_.is_done()) {
    if (Item* entry = entries_.step()) visit(*entry);
    return true;
  }
  if (request_.dry_run) return false;
  if (!folders_) {
    if (std::exchange(survivors_, std::nullopt) != parts_.remover.survivors() &&
        --passes_left_ > 0) {
      entries_ = EntryWalk(parts_, top_);
      totals_.spared = totals_.foreign = 0;
      return true;
    }
    folders_.emplace();
    const Node* top = parts_.tree.find(top_);
    if (top != nullptr && top->is_directory()) folders_->enter(*top);
  }
  if (folders_->is_done()) return false;
  const auto descend = [&](Link& link, std::monostate /*note*/) {
    if (link.node->is_directory() && !is_entry(*link.node)) folders_->enter(*link.node);
  };
  folders_->step(parts_.tree, descend,
                 [&](Node& directory, std::monostate /*note*/) { remove_if_emptied(directory); });
  return true;
}

void Clearing::visit(Item& entry) {
  if (request_.older_than_ms && !is_older(entry.used_at(), *request_.older_than_ms)) return;
  if (!access_.may_clear(entry)) {
    ++totals_.foreign;
    return;
  }
  if (!may_remove(entry, Cause::kCleared)) {
    ++totals_.spared;
    return;
  }
  const Sums share = share_of(entry);
  policy::Usage gone = share.total - share.held;
  victims_.push_back(info_of(entry));
  if (!request_.dry_run) {
    const policy::Usage before = parts_.entries.budget().total;
    parts_.evictor.evict(entry, {Cause::kCleared});
    gone = before - parts_.entries.budget().total;
  }
  totals_.entries += gone.entries;
  totals_.bytes += gone.bytes;
}

// The folders that a rule has split are those of flat caches, whose tools expect them.
void Clearing::remove_if_emptied(Node& directory) {
  const Directory& folder = directory.directory();
  // A user may be unable to make their own folder again.
  if (access_.is_restricted() && (directory.number == top_ || !access_.may_clear(directory)))
    return;
  if (folder.emptiness == Directory::Emptiness::kEmptiedByEviction && parts_.inference.is_on() &&
      folder.facts->kind != FolderKind::kSplitByRule && !is_set_up(folder) &&
      may_remove_empty(directory)) {
    parts_.remover.remove_empty(directory);
  }
}

}  // namespace lrufs::cache
