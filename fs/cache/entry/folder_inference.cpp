#include "fs/cache/entry/folder_inference.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

using Adds = OpenFacts::Adds;
using policy::kBytecodeFolder;

constexpr Timestamp kQuiet = policy::kQuietMs * kMillisecond;

Directory* folder_above(const Directory& folder) {
  const Link* link = folder.node().links;
  return link == nullptr || link->name() == kBytecodeFolder ? nullptr : folder.parent();
}

Directory* common_folder(Node& first, Node& second) {
  Node* left = &first;
  Node* right = &second;
  for (int more = depth_of(first.directory()) - depth_of(second.directory()); more != 0;
       more += more > 0 ? -1 : 1) {
    Node*& deeper = more > 0 ? left : right;
    deeper = deeper->parent();
  }
  for (; left != right; right = right->parent()) left = left->parent();
  return &left->directory();
}

// A clock that has stepped back ends a go too.
bool is_quiet(const Directory& folder) {
  const Timestamp since = now() - folder.facts->added_at;
  return folder.sums().pending == 0 && (since >= kQuiet || since < 0);
}

// A file's name is added with its first bytes, and those once it is finished. So a temporary file
// proves nothing while it is written.
policy::Addition addition_of(const Node& node) {
  if (node.is_directory()) {
    const Directory& folder = node.directory();
    return {1, std::int64_t(folder.facts->growth.as_one_go(folder.sums().total.bytes).first_bytes)};
  }
  if (!node.is_file()) return {1, 0};
  const OpenFile* file = node.open_file();
  if (file != nullptr && file->facts->adds == Adds::kPending) return {1, 0};
  return {node.bytes() > 0 ? 1 : 0, static_cast<std::int64_t>(node.bytes())};
}

bool is_addition(const Link& link) {
  return !link.has(Link::kSidecar) && link.name() != kBytecodeFolder;
}

}  // namespace

// An empty file, such as a lock, counts only where there is nothing else, or where it takes room.
void FolderInference::making(Place place, Node& node, const Caller& caller, pid_t process,
                             Names names) {
  if (!is_on_) return;
  if (node.is_directory()) set_kind(node.directory(), FolderKind::kFilledAtOnce);
  if (place.name == kBytecodeFolder) return;
  Directory& folder = place.parent.directory();
  find_set_up(folder, caller, process);
  const Directory* end = node.is_file() && names == Names::kPlenty ? &folder : nullptr;
  while (end != nullptr && end->sums().total.bytes == 0) end = folder_above(*end);
  note(folder, end, {1, 0}, process);
}

void FolderInference::made_without_process(Directory& folder) {
  if (is_on_) set_kind(folder, FolderKind::kFilledAtOnce);
}

void FolderInference::linking(Place place, const Node& file, pid_t process) {
  note(place.parent.directory(), nullptr, addition_of(file), process);
}

// A file that replaces one with bytes adds nothing, and takes back what it added as a temporary.
void FolderInference::moving(const Link& link, Place to, const Node* replaced, pid_t process) {
  if (!is_on_ || !is_addition(link)) return;
  const policy::Addition addition = addition_of(*link.node);
  const bool is_replacement =
      replaced != nullptr && !replaced->is_directory() && addition_of(*replaced).names > 0;
  const Directory* end = is_replacement ? nullptr : common_folder(*link.parent, to.parent);
  note(link.parent->directory(), end, -addition);
  if (!is_replacement) note(to.parent.directory(), end, addition, process);
}

void FolderInference::removing(const Link& link) {
  const policy::Addition addition =
      link.node->is_directory() ? policy::Addition{1, 0} : addition_of(*link.node);
  if (is_addition(link)) note(link.parent->directory(), nullptr, -addition);
}

void FolderInference::first_write(Node& file, pid_t process) {
  const bool is_named = !file.is_unnamed_file();
  const bool adds = !is_named || is_addition(*file.links);
  if (is_named && adds) note(file.parent()->directory(), nullptr, {1, 0}, process);
  deps_.entries.edit_open(file, [&](NodeFacts& /*node*/, OpenFacts& open) {
    open.adds = adds ? Adds::kPending : Adds::kNothing;
  });
}

void FolderInference::finished(Node& file) {
  if (file.open_file()->facts->adds != Adds::kPending) return;
  if (!file.is_unnamed_file()) {
    note(file.parent()->directory(), nullptr, {0, static_cast<std::int64_t>(file.bytes())});
  }
  deps_.entries.edit_open(file,
                          [](NodeFacts& /*node*/, OpenFacts& open) { open.adds = Adds::kNothing; });
}

// A user's group falls apart into files.
bool FolderInference::renaming(Directory& folder) {
  deps_.table.end_go(folder);
  const FolderKind former = folder.facts->kind;
  const bool is_filled = folder.sums().total.entries > 0 || folder.sums().linked_names > 0;
  if (!is_on_ || !is_filled || former == FolderKind::kSetUp || folder.role().in_users_group) {
    return false;
  }
  deps_.entries.edit(folder, [&](FolderFacts& facts) {
    facts.kind = FolderKind::kRenamedIntoPlace;
    facts.growth = facts.growth.as_one_go(folder.sums().total.bytes);
  });
  return former == FolderKind::kSplitByRule;
}

// A rule and a set-up are remembered over other reasons, since their folders must stay standing.
void FolderInference::split(Directory& folder, FolderKind reason) {
  const bool outranks = reason == FolderKind::kSplitByRule || reason == FolderKind::kSetUp;
  for (Directory* at = &folder; is_on_ && at != nullptr && !at->node().is_root();
       at = folder_above(*at)) {
    const FolderKind kind = at->facts->kind;
    if (is_undecided(*at) || (outranks && kind != reason && kind != FolderKind::kSetUp)) {
      set_kind(*at, reason);
    }
  }
}

// Growth does not part the folders above, but one that holds nothing else has grown alike.
void FolderInference::imported_collection(Directory& folder) {
  const std::uint64_t bytes = folder.sums().total.bytes;
  for (Directory* at = &folder;
       is_on_ && at != nullptr && !at->node().is_root() && at->sums().total.bytes == bytes;
       at = folder_above(*at)) {
    if (is_undecided(*at)) set_kind(*at, FolderKind::kImportedCollection);
  }
}

void FolderInference::losing(Directory& folder, Cause cause) {
  const Directory* outermost = nullptr;
  for (Directory* at = &folder; at != nullptr; at = folder_above(*at)) {
    if (!is_undecided(*at)) continue;
    if (is_being_filled(*at)) outermost = at;
    const bool has_grown = kind_of(*at) == FolderKind::kAddedToLater;
    set_kind(*at, is_value(*at) ? FolderKind::kLostFiles
                  : has_grown   ? FolderKind::kAddedToLater
                                : FolderKind::kSplitByRule);
  }
  if (outermost == nullptr || cause > Cause::kDisk) return;
  warning_ = fmt::format(
      "a job that was still filling {} lost its own files, so they are now evicted one by one. "
      "If that folder is one value, remove it and raise the limit; if not, --split it",
      path_of(outermost->node()));
  spdlog::warn("{}", *warning_);
}

void FolderInference::restore_filler(Directory& folder, pid_t process) {
  deps_.table.restore(folder.item, {.process = process, .fills = true});
  await_quiet(folder, folder.facts->added_at);
}

bool FolderInference::step() {
  if (awaited_.empty()) return false;
  const Timestamp time = now();
  const auto next = awaited_.begin()->first <= time ? awaited_.begin() : --awaited_.end();
  if (next->first > time && next->first <= time + kQuiet) return false;
  const InodeNumber number = awaited_.extract(next).mapped();
  is_awaited_.erase(number);
  const Node* node = deps_.tree.find(number);
  if (node == nullptr || !node->directory().facts->has_filler) return true;
  Directory& folder = node->directory();
  if (is_quiet(folder)) {
    deps_.table.end_go(folder);
  } else {
    await_quiet(folder, folder.sums().pending > 0 ? time : folder.facts->added_at);
  }
  return true;
}

void FolderInference::note(Directory& start, const Directory* end, policy::Addition addition,
                           std::optional<pid_t> process) {
  if (addition.names == 0 && addition.bytes == 0) return;
  bool is_news = false;
  int depth = depth_of(start);
  for (Directory* at = &start; at != nullptr && at != end; at = folder_above(*at), --depth) {
    if (depth > kDeepestFollowed || !is_undecided(*at) || at->role().in_group) continue;
    const bool begins_go = is_quiet(*at);
    if (begins_go && at->facts->growth.shows_a_collection()) {
      set_kind(*at, FolderKind::kAddedToLater);
      continue;
    }
    deps_.entries.edit(*at, [&](FolderFacts& facts) {
      if (begins_go) facts.growth = facts.growth.ended(at->sums().total.bytes);
      facts.growth.add(addition);
      facts.added_at = now();
    });
    deps_.dirty.note_change(at->node());
    if (!process || !deps_.table.fills(*at, *process)) continue;
    await_quiet(*at, at->facts->added_at);
    is_news = true;
  }
  if (is_news) find_bound(start, *process);
}

void FolderInference::await_quiet(const Directory& folder, Timestamp from) {
  if (is_awaited_.insert(folder.item.number).second) {
    awaited_.emplace(from + kQuiet, folder.item.number);
  }
}

// An owner can change a folder's mode. An empty folder of root's was made for whoever fills it.
void FolderInference::find_set_up(Directory& start, const Caller& caller, pid_t process) {
  const auto may_write = [&](const Metadata& folder) {
    if (folder.uid == caller.uid || (folder.mode & S_IWOTH) != 0) return true;
    if ((folder.mode & S_IWGRP) == 0 || folder.gid == caller.gid)
      return (folder.mode & S_IWGRP) != 0;
    return deps_.table.is_in_group(process, folder.gid);
  };
  for (Directory* at = &start; caller.uid != 0 && at != nullptr && at->parent() != nullptr &&
                               at->facts->kind != FolderKind::kSetUp;
       at = folder_above(*at)) {
    const bool is_roots = at->node().metadata.uid == 0 && at->sums().total.entries == 0;
    if (is_roots || !may_write(at->parent()->node().metadata)) {
      return split(*at, FolderKind::kSetUp);
    }
  }
}

void FolderInference::find_bound(const Directory& start, pid_t process) {
  for (const std::string& path : deps_.processes.bound_folders(process)) {
    const Node* bound = deps_.tree.find(path);
    if (bound != nullptr && is_within(start.node(), *bound)) {
      split(bound->directory(), FolderKind::kSetUp);
    }
  }
}

void FolderInference::set_kind(Directory& folder, FolderKind kind) {
  deps_.table.end_go(folder);
  deps_.entries.edit(folder, [&](FolderFacts& facts) { facts.kind = kind; });
  deps_.dirty.note_change(folder.node());
}

}  // namespace lrufs::cache
