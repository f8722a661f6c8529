#include "fs/cache/persist/metadata_writer.h"

#include <algorithm>

#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

using namespace std::chrono_literals;

// Well within the 2 s after which a finished file, and the 5 s after which a use, outlives a crash.
constexpr auto kChangeDelay = 200ms;
constexpr auto kUseDelay = 3s;
// Bounds the pause that one commit causes.
constexpr std::size_t kRecordsPerCommit = 1024;

}  // namespace

// Hits never wait for the store, so their records wait here while it is behind.
MetadataWriter::MetadataWriter(const Deps& deps)
    : deps_(deps), change_timer_(deps.loop, [this] { commit(); }), use_timer_(deps.loop, [this] {
        if (deps_.store.room(store::Change::kMetadata) != store::Room::kReady) {
          return use_timer_.set(kChangeDelay);
        }
        write_some_uses();
      }) {}

void MetadataWriter::commit_if_due() {
  if (deps_.dirty.changed.size() >= kRecordsPerCommit || deps_.store.wants_commit()) commit();
  if (!deps_.dirty.changed.empty()) change_timer_.set(kChangeDelay);
  if (!deps_.dirty.used.empty()) use_timer_.set(kUseDelay);
}

void MetadataWriter::commit() {
  write_changes();
  deps_.store.commit();
}

void MetadataWriter::sync(store::Store::SyncDone done) {
  write_changes();
  deps_.store.sync(std::move(done));
}

void MetadataWriter::commit_all() {
  while (!deps_.dirty.used.empty()) write_some_uses();
  commit();
}

void MetadataWriter::write_changes() {
  for (const NodeRef& node : deps_.dirty.changed) {
    node->change_pending = false;
    write(*node);
  }
  deps_.dirty.changed.clear();
  change_timer_.cancel();
}

void MetadataWriter::write_some_uses() {
  std::deque<NodeRef>& used = deps_.dirty.used;
  if (uses_due_ == 0) uses_due_ = used.size();
  for (std::size_t count = 0; count < kRecordsPerCommit && uses_due_ > 0; ++count, --uses_due_) {
    Node& node = *used.front();
    node.use_pending = false;
    write(node);
    used.pop_front();
  }
  commit();
  use_timer_.cancel();
  if (!used.empty()) use_timer_.set(uses_due_ > 0 ? 0s : kUseDelay);
}

// An unlinked file that is open keeps its record, so that its readers can outlast the daemon.
void MetadataWriter::write(Node& node) {
  if (!node.has_name() && (node.open_file() == nullptr || !node.is(FileState::kComplete))) {
    if (node.stored) deps_.store.erase(node.number);
    node.stored = false;
    return;
  }
  // Recovery would only remove a new file that stands alone. Of any other it must hear, since the
  // rest of its entry has to go too.
  if (node.is(FileState::kWriting) && !node.stored && rule_entry_of(node) == &node) return;
  put(node);
}

void MetadataWriter::put(Node& node) {
  describe(node);
  deps_.store.put(record_);
  node.stored = true;
}

// A stem has no record, so each of its files speaks for it.
void MetadataWriter::describe(const Node& node) {
  record_ = {
      .number = node.number, .attributes = node.attributes, .names = std::move(record_.names)};
  record_.names.resize(node.link_count);
  auto name = record_.names.begin();
  for (const Link* link = node.links; link != nullptr; link = link->next, ++name) {
    name->parent = link->parent->number;
    name->name = link->name();
  }
  if (const std::string* target = node.target()) record_.target = *target;
  record_.pinned = node.pinned;
  record_.has_attachment = node.has_attachment;

  const Item* outer = above(node);
  const Item& item = outer != nullptr && outer->is_stem ? *outer : node;
  const Container* container = as_container(item);
  record_.use = last_use_of(item);
  record_.used_at = record_.use != 0 ? item.used_at : 0;
  record_.on_probation = item.on_probation;
  const bool is_losing_names = node.evicted && node.links != nullptr && !node.is_directory();
  record_.unfinished = node.is(FileState::kWriting) || item.marked || is_losing_names ||
                       (container != nullptr && container->evicting);
  record_.damaged = deps_.marks.cause_of(item) == Cause::kDamaged;
  if (node.is_directory()) describe(node.directory());
}

void MetadataWriter::describe(const Directory& folder) {
  record_.folder_kind = static_cast<std::uint64_t>(folder.kind);
  record_.added_at = static_cast<std::uint64_t>(folder.added_at / kMillisecond);
  record_.writer = static_cast<std::uint64_t>(std::max(folder.writer, 0));
  record_.quota = deps_.accounts.own_quota(folder);
  // A time without a use says when eviction emptied it.
  if (folder.emptiness == Directory::Emptiness::kEmptiedByEviction && !folder.in_group) {
    record_.use = 0;
    record_.used_at = folder.node().attributes.mtime;
  }
}

}  // namespace lrufs::cache
