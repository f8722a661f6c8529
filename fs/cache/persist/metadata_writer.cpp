#include "fs/cache/persist/metadata_writer.h"

#include "fs/cache/tree/directory.h"

namespace lrufs::cache {
namespace {

using namespace std::chrono_literals;

// Well within the 2 s after which a finished file, and the 5 s after which a use, outlives a crash.
constexpr auto kChangeDelay = 200ms;
constexpr auto kUseDelay = 3s;
// Bounds the pause that one commit causes.
constexpr std::size_t kRecordsPerCommit = 1024;

void describe(const Node& node, store::InodeRecord& record) {
  const Entry* entry = node.entry;
  const bool is_anchor = entry != nullptr && entry->anchor == &node;
  const bool carries_use = is_anchor || (entry != nullptr && !node.is_directory());

  record.number = node.number;
  record.attributes = node.attributes;
  record.names.resize(node.link_count);
  auto name = record.names.begin();
  for (const Link* link = node.links; link != nullptr; link = link->next, ++name) {
    name->parent = link->parent->number;
    name->name = link->name();
  }
  record.target = node.is_symlink() ? node.target() : std::string();
  record.use = carries_use ? entry->use : 0;
  // A directory with a time but no use is one that eviction emptied then.
  const Timestamp emptied_at = node.is_directory() ? node.directory().emptied_at : 0;
  record.used_at = carries_use ? entry->used_at : emptied_at;
  record.unfinished = node.unfinished || (is_anchor && entry->doomed);
  record.pinned = node.pinned;
}

}  // namespace

Journal::Journal(store::Store& store, Loop& loop)
    : store_(store),
      change_timer_(loop, [this] { commit(); }),
      use_timer_(loop, [this] { write_some_uses(); }) {}

void Journal::changed(Node& node) {
  if (node.change_pending) return;
  node.change_pending = true;
  changed_.emplace_back(&node);
  change_timer_.set(kChangeDelay);
}

void Journal::used(Node& node) {
  if (node.use_pending || node.change_pending) return;
  node.use_pending = true;
  used_.emplace_back(&node);
  use_timer_.set(kUseDelay);
}

void Journal::commit_if_due() {
  if (changed_.size() >= kRecordsPerCommit || store_.wants_commit()) commit();
}

void Journal::commit() {
  write_changes();
  store_.commit();
}

void Journal::sync(store::Store::SyncDone done) {
  write_changes();
  store_.sync(std::move(done));
}

void Journal::commit_all() {
  while (!used_.empty()) write_some_uses();
  commit();
}

void Journal::write_changes() {
  for (const NodeRef& node : changed_) {
    node->change_pending = false;
    write(*node);
  }
  changed_.clear();
  change_timer_.cancel();
}

void Journal::write_some_uses() {
  if (uses_due_ == 0) uses_due_ = used_.size();
  for (std::size_t count = 0; count < kRecordsPerCommit && uses_due_ > 0; ++count, --uses_due_) {
    Node& node = *used_.front();
    node.use_pending = false;
    write(node);
    used_.pop_front();
  }
  commit();
  use_timer_.cancel();
  if (!used_.empty()) use_timer_.set(uses_due_ > 0 ? 0s : kUseDelay);
}

void Journal::write(Node& node) {
  if (!node.has_name() || node.is_evicted()) {
    if (node.stored) store_.erase(node.number);
    node.stored = false;
    return;
  }
  // Recovery would only remove a new file that stands alone. Of any other it must hear, since the
  // rest of its entry has to go too.
  if (node.unfinished && !node.stored && node.entry->kind == EntryKind::kFile) return;
  describe(node, record_);
  store_.put(record_);
  node.stored = true;
}

}  // namespace lrufs::cache
