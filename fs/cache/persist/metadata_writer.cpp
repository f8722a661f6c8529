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

// A folder's record names one of its fillers, who may have exited since it was written.
void MetadataWriter::commit_all() {
  deps_.table.each_visit([this](Item& item, const ProcessTable::Visit& visit) {
    if (visit.fills) deps_.dirty.note_change(node_for(item));
  });
  while (!deps_.dirty.used.empty()) write_some_uses();
  commit();
}

void MetadataWriter::write_changes() {
  deps_.dirty.take_changed([this](Node& node) { write(node); });
  change_timer_.cancel();
}

void MetadataWriter::write_some_uses() {
  std::deque<NodeRef>& used = deps_.dirty.used;
  if (uses_due_ == 0) uses_due_ = used.size();
  for (std::size_t count = 0; count < kRecordsPerCommit && uses_due_ > 0; ++count, --uses_due_) {
    deps_.dirty.take_first_used([this](Node& node) { write(node); });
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
  if (node.is_unfinished() && !node.stored && rule_entry_of(node) == &node) return;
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
      .number = node.number, .attributes = node.attributes(), .names = std::move(record_.names)};
  record_.names.resize(node.facts->names);
  auto name = record_.names.begin();
  for (const Link* link = node.links; link != nullptr; link = link->next, ++name) {
    name->parent = link->parent->number;
    name->name = link->name();
  }
  if (const std::string* target = node.target()) record_.target = *target;
  if (node.is_file()) record_.target = deps_.tree.holes().encode(node.number);
  if (node.is_directory()) record_.target = deps_.tree.folder_acls().of(node.number);
  record_.pinned = node.facts->pinned;
  record_.pin_needs_quota = node.pin_needs_quota;
  record_.has_attachment = node.has_attachment;

  const Item* outer = above(node);
  const Item& item = outer != nullptr && outer->is_stem() ? *outer : node;
  const Container* container = as_container(item);
  record_.use = last_use_of(item);
  record_.used_at = record_.use != 0 ? item.used_at() : 0;
  record_.on_probation = item.is_on_probation();
  const bool is_losing_names = node.facts->evicted && node.links != nullptr && !node.is_directory();
  const std::optional<Cause> mark = deps_.marks.cause_of(item);
  record_.unfinished = node.is_unfinished() || mark || is_losing_names ||
                       (container != nullptr && container->is_leaving());
  record_.damaged = mark == Cause::kDamaged;
  if (node.is_directory()) describe(node.directory());
}

void MetadataWriter::describe(const Directory& folder) {
  const policy::Growth& growth = folder.facts->growth;
  record_.folder_kind = static_cast<std::uint64_t>(folder.facts->kind);
  if (is_undecided(folder)) {
    record_.added_at = static_cast<std::uint64_t>(folder.facts->added_at / kMillisecond);
    record_.go_names = growth.go.names;
    record_.go_bytes = growth.go.bytes;
    record_.first_bytes = growth.first_bytes;
    record_.later_goes = growth.later_goes;
    record_.later_bytes = growth.later_bytes;
  }
  for (const ProcessTable::Visit& visit : deps_.table.visits_to(folder.item)) {
    if (visit.fills) record_.writer = static_cast<std::uint32_t>(visit.process);
  }
  // A time without a use says when eviction emptied it.
  if (folder.emptiness == Directory::Emptiness::kEmptiedByEviction && !folder.role().in_group) {
    record_.use = 0;
    record_.used_at = folder.node().metadata.mtime;
  }
}

}  // namespace lrufs::cache
