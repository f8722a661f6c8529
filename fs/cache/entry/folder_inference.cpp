#include "fs/cache/entry/folder_inference.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

// Time for a tool to rename a temporary file over the one that it replaces.
constexpr std::uint64_t kReplacementMs = 1000;
constexpr std::chrono::seconds kPollInterval{1};

bool may_be_whole(const Directory& folder) {
  return folder.kind == FolderKind::kFilledAtOnce || folder.kind == FolderKind::kRenamedIntoPlace;
}

// Python writes there when it only reads a package, so it says nothing of the folders above.
Directory* folder_above(const Directory& folder) {
  const Link* link = folder.node().links;
  return link == nullptr || link->name() == "__pycache__" ? nullptr : folder.parent();
}

const Directory* common_folder(const Node& first, const Node& second) {
  const auto depth_of = [](const Node* node) {
    int depth = 0;
    for (; node != nullptr; node = node->parent()) ++depth;
    return depth;
  };
  const Node* left = &first;
  const Node* right = &second;
  for (int more = depth_of(left) - depth_of(right); more != 0; more += more > 0 ? -1 : 1) {
    const Node*& deeper = more > 0 ? left : right;
    deeper = deeper->parent();
  }
  for (; left != right; right = right->parent()) left = left->parent();
  return left != nullptr ? &left->directory() : nullptr;
}

// Whether it is a new folder that someone else has made for this user, who could not make it again.
bool is_set_up_for(Node* folder, uid_t user) {
  const Node* outer = folder != nullptr ? folder->parent() : nullptr;
  if (outer == nullptr || user == 0 || outer->attributes.uid == user) return false;
  return (outer->attributes.mode & (S_IWGRP | S_IWOTH)) == 0 && folder->directory().added_at == 0 &&
         entry_of(*folder) == nullptr;
}

bool has_bytes(const Node& node) {
  return (node.is_directory() ? node.directory().sums.total.bytes : node.bytes()) > 0;
}

}  // namespace

FolderInference::FolderInference(const policy::Rules& rules, Tree& tree, Entries& entries,
                                 DirtyNodes& dirty, EventLoop& loop, Processes& processes)
    : rules_(rules),
      tree_(tree),
      entries_(entries),
      dirty_(dirty),
      writers_(tree, entries, processes),
      catch_up_(loop, [this] { return step(); }),
      poll_timer_(loop, [this] {
        poll();
        catch_up_.run();
        if (!writers_.is_idle() || !finished_.empty()) poll_timer_.set(kPollInterval);
      }) {}

FolderKind FolderInference::kind_of(const Directory& folder) {
  if (folder.is_split || folder.node().kept) return FolderKind::kSplitByRule;
  if (folder.has_marker) return FolderKind::kHasMarker;
  const bool is_being_filled = folder.kind == FolderKind::kFilledAtOnce && folder.writers > 0;
  return is_being_filled ? FolderKind::kBeingFilled : folder.kind;
}

// A tool keeps such a name only to make git stop looking further up.
std::optional<policy::RuleId> FolderInference::marker_of(const Node& folder) const {
  return rules_.marker([&](const policy::MarkerName& marker) {
    const Link* link = tree_.find(Place{folder.directory().node(), marker.name});
    if (link == nullptr || link->node->is_directory()) return link != nullptr;
    return !marker.is_directory &&
           !rules_.is_default(rules_.file(folder.directory().scope, marker.name).keep);
  });
}

// A clone's .cargo/config.toml is not the user's setting, and would leave the clone standing as a
// shell. A dot folder with a marker may well be a tool's home, with the settings directly in it.
bool FolderInference::overrides_keep(const Directory& folder,
                                     std::optional<policy::RuleId> keep) const {
  if (!rules_.is_default(keep)) return false;
  const Link* link = folder.node().links;
  const bool is_home = link != nullptr && link->name().starts_with('.');
  for (const Directory* at = is_home ? folder.parent() : &folder; at != nullptr;
       at = at->parent()) {
    if (at->has_marker && is_whole(*at)) return true;
  }
  return false;
}

void FolderInference::made(Node& node, pid_t process) {
  if (!is_on()) return;
  if (is_set_up_for(node.parent(), node.attributes.uid)) {
    split(node.parent()->directory(), FolderKind::kSplitByRule);
  }
  if (node.is_directory()) {
    if (node.directory().kind == FolderKind::kUnknown) {
      set_kind(node.directory(), FolderKind::kFilledAtOnce);
    }
    return;
  }
  node.never_written = node.is_file();
  if (node.links == nullptr || node.parent()->is_root()) return;
  note_writer(node.parent()->directory(), nullptr, writers_.writer_for(process), Content::kEmpty);
}

void FolderInference::first_write(Node& file, pid_t process) {
  file.never_written = false;
  note_addition(*file.links, nullptr, process, Content::kBytes);
}

void FolderInference::added(const Link& link, pid_t process) {
  note_addition(link, nullptr, process, has_bytes(*link.node) ? Content::kBytes : Content::kEmpty);
}

// A file that took long to write must not make the next one late.
void FolderInference::finished(Node& node) {
  if (!is_on()) return;
  if (auto late = being_written_.extract(node.number)) {
    late.mapped().finished_at = now();
    finished_.push_back(std::move(late.mapped()));
    poll_timer_.set(kPollInterval);
  } else if (node.links != nullptr) {
    for (Directory* folder = &node.parent()->directory(); folder != nullptr;
         folder = folder_above(*folder)) {
      if (folder->writers > 0 && may_be_whole(*folder)) set_added_at(*folder);
    }
  }
}

void FolderInference::renamed(const Link& link, const Node& former_parent, pid_t process) {
  Node& node = *link.node;
  if (node.is_directory()) {
    Directory& folder = node.directory();
    const bool is_filled = folder.sums.total.entries > 0 || folder.added_at != 0;
    if (folder.kind == FolderKind::kFilledAtOnce && is_filled) {
      set_kind(folder, FolderKind::kRenamedIntoPlace);
    }
    if (folder.kind == FolderKind::kSplitByRule) split(*folder.parent(), folder.kind);
  }
  if (lately_removed_.contains(hash_of(link))) node.is_late = false;
  if (link.parent == &former_parent) return;
  note_addition(link, common_folder(*link.parent, former_parent), process,
                has_bytes(node) ? Content::kBytes : Content::kEmpty);
}

void FolderInference::removing(const Link& link) {
  constexpr std::size_t kMostRemembered = 16384;
  if (!is_on()) return;
  if (lately_removed_.size() == kMostRemembered) lately_removed_.clear();
  lately_removed_.insert(hash_of(link));
}

void FolderInference::review_marker(Place place) {
  if (!rules_.is_marker_name(place.name) || place.parent.is_root()) return;
  entries_.update(place.parent, [&] {
    place.parent.directory().has_marker = marker_of(place.parent).has_value();
  });
}

// What a rule has split is remembered over any other reason, since `clear` leaves it standing.
void FolderInference::split(Directory& folder, FolderKind reason) {
  if (!is_on()) return;
  for (Directory* at = &folder; at != nullptr && !at->node().is_root(); at = folder_above(*at)) {
    if (reason == FolderKind::kSplitByRule && at->kind == reason) break;
    if (reason == FolderKind::kSplitByRule || may_be_whole(*at)) set_kind(*at, reason);
  }
}

// A flat cache that filled the limit in one go could otherwise never get the file that parts it.
bool FolderInference::split_for_new_name(Directory& folder) {
  const Item* entry = entry_of(folder.item);
  if (entry == nullptr || folder.in_group || as_directory(*entry)->has_marker) return false;
  split(folder, FolderKind::kAddedToLater);
  return true;
}

void FolderInference::evicting(Item& entry, Cause cause) {
  Directory& folder = *as_directory(*above(entry));
  if (as_directory(entry) == nullptr) return losing_file(folder, cause);
  split(folder, FolderKind::kLostFiles);
}

void FolderInference::losing_file(Directory& folder, Cause cause) {
  Directory* outermost = nullptr;
  for (Directory* at = &folder; at != nullptr; at = folder_above(*at)) {
    if (may_be_whole(*at) && !at->is_split) outermost = at;
  }
  if (outermost != nullptr && folder.writers > 0 && cause <= Cause::kDisk) {
    warning_ = fmt::format(
        "a job that was still filling {} lost its own files, so they are now evicted one by one. "
        "If that folder is one value, remove it and raise the limit; if not, --split it",
        path_of(outermost->node()));
    spdlog::warn("{}", *warning_);
  }
  split(folder, FolderKind::kLostFiles);
}

void FolderInference::restore_writer(Directory& folder, pid_t process) {
  writers_.add(writers_.writer_for(process), folder);
  poll_timer_.set(kPollInterval);
}

void FolderInference::poll() {
  writers_.poll();
}

bool FolderInference::step() {
  if (writers_.step()) return true;
  if (finished_.empty()) return false;
  const LateFile& file = finished_.front();
  if (file.node->is_late && writers_.is_running(file.writer) &&
      !is_older(file.finished_at, kReplacementMs)) {
    return false;
  }
  confirm(file);
  finished_.pop_front();
  return true;
}

bool FolderInference::confirm_additions() {
  const bool any = !being_written_.empty() || !finished_.empty();
  for (const auto& [number, file] : std::exchange(being_written_, {})) confirm(file);
  for (const LateFile& file : std::exchange(finished_, {})) confirm(file);
  return any;
}

// An empty file, such as a lock, counts only where there is nothing else.
Directory* FolderInference::note_writer(Directory& start, const Directory* end,
                                        FolderWriters::Writer writer, Content content) {
  poll_timer_.set(kPollInterval);
  for (Directory* folder = &start; folder != nullptr && folder != end;
       folder = folder_above(*folder)) {
    if (!may_be_whole(*folder)) continue;
    if (!writers_.writes_in(writer, *folder)) {
      if (content == Content::kEmpty && folder->sums.total.bytes > 0) break;
      const bool is_late = folder->added_at != 0 && is_older(folder->added_at, kOneGoMs);
      if (is_late && content == Content::kBytes) return folder;
      writers_.add(writer, *folder);
      dirty_.note_change(folder->node());
    }
    set_added_at(*folder);
  }
  return nullptr;
}

// The folders from `end` up held the file already.
void FolderInference::note_addition(const Link& link, const Directory* end, pid_t process,
                                    Content content) {
  Node& node = *link.node;
  if (!is_on() || link.parent->is_root() || node.sidecar) return;
  if (lately_removed_.contains(hash_of(link))) content = Content::kEmpty;
  const FolderWriters::Writer writer = writers_.writer_for(process);
  Directory* late = note_writer(link.parent->directory(), end, writer, content);
  if (late == nullptr) return;
  node.is_late = true;
  LateFile file{&node, &late->node(), writer, now()};
  if (node.is(FileState::kWriting)) {
    being_written_.insert_or_assign(node.number, std::move(file));
  } else {
    finished_.push_back(std::move(file));
  }
}

void FolderInference::confirm(const LateFile& file) {
  const Node& node = *file.node;
  if (!node.is_late || node.links == nullptr) return;
  if (!has_bytes(node) && !node.is(FileState::kWriting)) return;
  const auto is_inside = [&](const Link* link) { return is_within(*link->parent, *file.folder); };
  if (is_inside(node.links) || is_inside(node.links->previous)) {
    split(file.folder->directory(), FolderKind::kAddedToLater);
  }
}

// The store needs to know it only roughly.
void FolderInference::set_added_at(Directory& folder) {
  const Timestamp former = std::exchange(folder.added_at, now());
  if (former / kSecond != folder.added_at / kSecond) dirty_.note_change(folder.node());
}

void FolderInference::set_kind(Directory& folder, FolderKind kind) {
  entries_.update(folder.item, [&] { folder.kind = kind; });
  dirty_.note_change(folder.node());
}

}  // namespace lrufs::cache
