#include "fs/cache/file/file_ops.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include "fs/util/clock.h"

namespace lrufs::cache {

namespace {

// A database's journal is edited in place from birth: any state that it was in is worth keeping.
bool is_edited_in_place(const Node& node, int flags) {
  return (flags & O_ACCMODE) == O_RDWR && !node.is_unnamed_file() &&
         has_trait(node, Link::kSidecar);
}

// Backups and indexers read with O_NOATIME, and must not wipe out the order.
bool is_use(int flags, OpenQueue::Claim claim) {
  return claim.writing || (flags & O_NOATIME) == 0;
}

// Its bytes go with this handle, so they need no room.
bool ends_with_its_handle(const Node& node) {
  return !node.has_name() && node.open_file()->handles.size() == 1;
}

}  // namespace

Result<Handle*> FileOps::create(Place place, mode_t mode, int flags, const Caller& caller) {
  deps_.retries.remove(caller.thread);
  const NewNode what{.mode = S_IFREG | (mode & 07777)};
  const pid_t process = deps_.processes.of(caller.thread);
  return deps_.names.check_new(place, what.mode, process).and_then([&] {
    const NodeRef node = deps_.names.new_node(place.parent, what, caller);
    const RoomMaker::Before before = deps_.room.before_naming(*node);
    Handle& handle = add_new(*node, flags, caller, process);
    deps_.names.add_made(place, *node, caller, process);
    if (is_edited_in_place(*node, flags)) apply(*node, FileEvent::kFinished);
    begin(handle, flags);
    const Result<> kept = deps_.names.keep_if_room(place, *node, before, process);
    if (!kept) release(handle);
    return kept.map([&] { return &handle; });
  });
}

Result<Handle*> FileOps::create_unnamed(Node& parent, mode_t mode, int flags,
                                        const Caller& caller) {
  if (!parent.has_name() || is_evicted(parent)) return fail(ENOENT);
  const NodeRef node = deps_.names.new_node(parent, {.mode = S_IFREG | (mode & 07777)}, caller);
  Handle& handle = add_new(*node, flags, caller, deps_.processes.of(caller.thread));
  node->open_file()->may_get_name = true;
  deps_.grouper.place_unnamed(*node, &parent.directory());
  begin(handle, flags);
  return &handle;
}

Handle& FileOps::open_staging(Node& node) {
  Handle& handle = add_handle(node, O_WRONLY, {.writing = true});
  deps_.entries.edit_open(node, [](NodeFacts& facts, OpenFacts& open) {
    facts.state = FileState::kCreated;
    open.adds = OpenFacts::Adds::kNothing;
  });
  deps_.grouper.place_unnamed(node, nullptr);
  begin(handle, O_WRONLY);
  return handle;
}

Handle& FileOps::add_new(Node& node, int flags, const Caller& caller, pid_t process) {
  deps_.processes.check_visible(caller.thread, caller.uid);
  deps_.entries.edit(node, [](NodeFacts& facts) { facts.state = FileState::kCreated; });
  return add_handle(node, flags, {process, true});
}

std::optional<Ticket> FileOps::open(Node& node, int flags, const Caller& caller,
                                    Reply<Handle*> opened) {
  deps_.remover.hurry(node);
  const bool is_atomic = has_trait(node, Link::kAtomic);
  // Most readers have one thread, and finding a thread's process is not free.
  OpenQueue::Claim claim{.process = caller.thread,
                         .writing = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) != 0};
  if (claim.writing) deps_.processes.check_visible(caller.thread, caller.uid);
  if (claim.writing || is_atomic) claim.process = deps_.processes.of(caller.thread);
  if (!is_atomic || !deps_.open_queue.must_wait(node, claim)) {
    answer(node, flags, caller, claim, opened);
    return std::nullopt;
  }
  auto granted = [=, this, file = NodeRef(&node),
                  opened = std::move(opened)](const Result<>& let_in) {
    let_in ? answer(*file, flags, caller, claim, opened) : opened(fail(let_in.error()));
  };
  return deps_.open_queue.wait(node, claim, caller.thread, std::move(granted));
}

// A reader's use is noted while it wakes up, which is still before any other call. Only its process
// must be found first, since that may be gone soon after the answer.
void FileOps::answer(Node& node, int flags, const Caller& caller, OpenQueue::Claim claim,
                     const Reply<Handle*>& opened) {
  const NodeRef alive(&node);
  const Result<Handle*> handle = open_now(node, flags, caller, claim);
  opened(handle);
  if (!handle || claim.writing || !is_use(flags, claim) || node.open_file() == nullptr) return;
  note_use(node, caller);
  deps_.counters.hit(node);
}

void FileOps::note_use(Node& node, const Caller& caller) {
  if (!node.is_unnamed_file()) deps_.order.refer_to(node, caller.thread);
  node.metadata.atime = node.has_name() ? node.used_at() : now();
  deps_.dependencies.used(node);
}

// A closed file without a name counts again once it is opened.
Result<Handle*> FileOps::open_now(Node& node, int flags, const Caller& caller,
                                  OpenQueue::Claim claim) {
  deps_.remover.hurry(node);
  if (node.container() != nullptr) return open_handle(node, flags, caller, claim);
  const auto expire = [&] {
    node.expired = true;
    deps_.tree.collect(node);
  };
  const std::optional<Directory*> folder = former_folder_of(node);
  if (!is_evicted(node) && (!folder || deps_.limits.new_bytes(*folder, node.bytes()))) expire();
  return open_handle(node, flags, caller, claim).and_then([&](Handle* handle) -> Result<Handle*> {
    const policy::Usage added{.bytes = node.bytes(), .inodes = 1};
    const auto refusal = deps_.room.make(node, added, deps_.processes.of(caller.thread));
    if (!refusal) return handle;
    release(*handle);
    expire();
    return fail(refusal->code());
  });
}

Result<Handle*> FileOps::open_handle(Node& node, int flags, const Caller& caller,
                                     OpenQueue::Claim claim) {
  const bool was_evicted = is_evicted(node);
  if (was_evicted) {
    const auto admitted = admit_to_evicted(node, claim.writing, caller.thread);
    if (!admitted) return fail(admitted.error());
  }
  deps_.retries.remove(caller.thread);
  reattach(node);
  Handle& handle = add_handle(node, flags, claim);
  if (is_use(flags, claim) && !node.is_unnamed_file()) deps_.table.opened(node, caller.thread);
  if (!claim.writing) return &handle;

  note_use(node, caller);
  if ((flags & O_TRUNC) != 0 || was_evicted) {
    if (node.links != nullptr) deps_.counters.dropped(*node.links);
    if (drop_privileges(node, caller)) deps_.kernel.invalidate_attributes(node.number);
    begin(handle, flags);
  } else if ((flags & O_ACCMODE) != O_WRONLY) {
    deps_.counters.hit(node);
  }
  return &handle;
}

// The kernel had the name cached. ESTALE makes it look the name up again, so that O_CREAT works,
// but it does so only once. On that second try a reader has a miss, and a writer gets the unlinked
// file, as if its value were evicted the moment that it closes.
Result<> FileOps::admit_to_evicted(Node& node, bool writing, pid_t thread) {
  if (node.has_name()) deps_.remover.remove_file(node, Cause::kLost);
  if (!deps_.retries.may_be_second_try(thread)) {
    deps_.retries.add_open(thread);
    return fail(ESTALE);
  }
  deps_.retries.remove(thread);
  if (!writing || !former_folder_of(node)) return fail(ENOENT);
  if (node.open_file() != nullptr) return fail(ENOSPC);  // a rejected file, still open elsewhere
  deps_.kernel.invalidate_contents(node.number);
  return {};
}

Handle& FileOps::add_handle(Node& node, int flags, OpenQueue::Claim claim) {
  Handle& handle = add_handle_as(handles_.next_id(), node, claim);
  handle.streaming = (flags & (O_ACCMODE | O_APPEND)) == O_WRONLY;
  return handle;
}

Handle& FileOps::reopen(Node& node, HandleId id, OpenQueue::Claim claim, const Node* folder) {
  Handle& handle = add_handle_as(id, node, claim);
  const bool has_folder = folder != nullptr && folder->is_directory() && folder->has_name();
  if (!node.has_name())
    deps_.grouper.place_unnamed(node, has_folder ? &folder->directory() : nullptr);
  return handle;
}

Handle& FileOps::add_handle_as(HandleId id, Node& node, OpenQueue::Claim claim) {
  OpenFile& file = attach(node);
  Handle& handle = handles_.add(id).second;
  file.handles.push_back(handle);
  handle.id = id;
  handle.node = &node;
  handle.opener = claim.process;
  handle.writing = claim.writing;
  if (claim.writing) ++file.writing_handles;
  return handle;
}

void FileOps::remove_handle(Handle& handle) {
  const NodeRef node = handle.node;
  OpenFile& file = *node->open_file();
  file.handles.erase(file.handles.iterator_to(handle));
  handles_.erase(handle.id);
  if (file.handles.empty()) detach(*node);
}

void FileOps::begin(Handle& handle, int flags) {
  Node& node = *handle.node;
  handle.began = true;
  if (!is_edited_in_place(node, flags) && !is_new(node.facts->state)) {
    deps_.entries.edit(node, [&](NodeFacts& facts) {
      facts.size = node.bytes();
      facts.apply(FileEvent::kEmptied);
    });
  }
  deps_.io.begin(node);
}

void FileOps::apply(Node& node, FileEvent event) {
  deps_.entries.edit(node, [&](NodeFacts& facts) { facts.apply(event); });
}

// Any close() may be the last, and the release that follows it can tell nobody of a rejection.
Result<> FileOps::flush(Handle& handle, const Caller& caller) {
  if (!handle.writing) return {};
  Node& node = *handle.node;
  const Close close = deps_.classifier.classify(handle, caller);
  if (close == Close::kKilled) abandon(node);
  handle.closed_by_opener |= close == Close::kByOpener;
  if (ends_with_its_handle(node)) return check_not_rejected(node);
  if (close != Close::kByOpener) return deps_.io.check_room(node);
  use_if_written(handle);
  return deps_.io.count(node, handle.opener);
}

// Without a new file, its entry is as it would be had the writer died a moment sooner.
void FileOps::abandon(Node& node) {
  if (!node.has_name() && !node.is_unfinished()) return;
  OpenFile& file = *node.open_file();
  if (node.has_name()) spdlog::info("removed {}: its writer was killed", path_of(node));
  if (is_new(node.facts->state)) {
    deps_.remover.remove_file(node, Cause::kLost);
  } else {
    deps_.evictor.lose(node, Cause::kLost);
  }
  apply(node, FileEvent::kWriterKilled);
  file.caused_removal = true;
  deps_.kernel.invalidate_contents(node.number);
  deps_.open_queue.serve(node);
}

void FileOps::use_if_written(Handle& handle) {
  if (std::exchange(handle.owes_use, false) && handle.node->has_name()) {
    deps_.order.use(*handle.node);
  }
}

// Anyone may sync a file, as `sync FILE` does, but only its writer knows that it is whole.
Result<> FileOps::fsync(Handle& handle) {
  Node& node = *handle.node;
  if (!handle.began && !handle.written) return {};
  return deps_.io.count(node, handle.opener).map([&] {
    if (!has_trait(node, Link::kAtomic) && !has_trait(node, Link::kShared)) finish(node);
  });
}

void FileOps::release(Handle& handle) {
  const NodeRef node = handle.node;
  OpenFile& file = *node->open_file();
  if (handle.writing) {
    use_if_written(handle);
    if (--file.writing_handles == 0) end_writing(*node, handle.opener);
  }
  remove_handle(handle);
  deps_.open_queue.serve(*node);
}

void FileOps::end_writing(Node& node, pid_t process) {
  const bool is_whole =
      !node.is(FileState::kAbandoned) &&
      (ends_with_its_handle(node) ? check_not_rejected(node) : deps_.io.count(node, process));
  deps_.inference.finished(node);
  if (!is_whole) return;
  finish(node);
  end_edit(node);
  if (!node.is_unnamed_file()) deps_.dependencies.arrived(*node.links);
}

void FileOps::end_edit(Node& node) {
  if (!node.edited) return;
  node.edited = false;
  deps_.events.written(node);
}

void FileOps::finish(Node& node) {
  if (!node.is_unfinished()) return;
  apply(node, FileEvent::kFinished);
  deps_.store.finish(node.number);
  deps_.dirty.note_change(node);
  deps_.inference.finished(node);
  deps_.counters.put(node);
}

void FileOps::release_all(Ending ending) {
  std::vector<HandleId> ids;
  for (const auto& [id, handle] : handles_.all()) ids.push_back(id);
  std::ranges::sort(ids);
  for (const HandleId id : ids) {
    Handle& handle = *find(id);
    const bool was_closed = ending == Ending::kUnmounted && handle.closed_by_opener;
    if (handle.writing && handle.node->is_unfinished() && !was_closed) {
      deps_.evictor.lose(*handle.node, Cause::kLost);
      apply(*handle.node, FileEvent::kWriterKilled);
    }
    release(handle);
  }
}

Result<> FileOps::set_attributes(Node& node, Handle* handle, const AttributeChanges& changes,
                                 const Caller& caller) {
  deps_.remover.hurry(node);
  if (is_evicted(node) && node.open_file() == nullptr) return fail(ENOENT);
  if (changes.size && node.is(FileState::kRemote)) return fail(EBUSY);  // its value is on the way
  if (changes.size) {
    auto resized = handle != nullptr
                       ? deps_.io.resize(node, *changes.size, {handle->opener, caller.thread})
                       : truncate_by_path(node, *changes.size, caller);
    if (!resized) return resized;
    if (handle != nullptr) handle->note_change();
  } else if ((changes.atime || changes.mtime) && entry_of(node) != nullptr) {
    deps_.order.use(node.is_file() || node.is_symlink() ? node : *entry_of(node));
  }
  Metadata& attributes = node.metadata;
  if (changes.mode && (*changes.mode & 07777) != (attributes.mode & 07777)) {
    attributes.mode = (attributes.mode & S_IFMT) | (*changes.mode & 07777);
    deps_.events.mode_changed(node);
  }
  drop_privileges(node, caller);
  attributes.uid = changes.uid.value_or(attributes.uid);
  attributes.gid = changes.gid.value_or(attributes.gid);
  attributes.atime = changes.atime.value_or(attributes.atime);
  attributes.mtime = changes.mtime.value_or(attributes.mtime);
  attributes.ctime = now();
  deps_.dirty.note_change(node);
  return {};
}

Result<> FileOps::truncate_by_path(Node& node, std::uint64_t size, const Caller& caller) {
  const pid_t process = deps_.processes.of(caller.thread);
  // It holds the file's lock in the kernel, which those ahead of it may need, so it cannot wait.
  if (has_trait(node, Link::kAtomic) && deps_.open_queue.must_wait(node, {process, true}))
    return fail(EBUSY);
  if (!former_folder_of(node)) return fail(ENOENT);
  const OpenFile& file = reattach(node);
  auto result = deps_.io.resize(node, size, {process, process}).and_then([&] {
    return deps_.io.count(node, process);
  });
  if (file.writing_handles == 0) {
    deps_.inference.finished(node);
    end_edit(node);
  }
  if (file.handles.empty()) detach(node);
  return result;
}

std::optional<Directory*> FileOps::former_folder_of(const Node& node) const {
  const Orphan* orphan = node.orphan();
  if (orphan == nullptr) return nullptr;
  const Node* folder = deps_.tree.find(orphan->quota_folder);
  if (folder == nullptr || !folder->has_name() || is_evicted(*folder)) return std::nullopt;
  return &folder->directory();
}

OpenFile& FileOps::attach(Node& node) {
  if (OpenFile* file = node.open_file()) return *file;
  node.detail = std::make_unique<OpenFile>();
  deps_.entries.edit(node, [](NodeFacts& facts) {
    facts.is_open_file = true;
    ++facts.in_use;
  });
  if (node.bytes() == 0) {
    deps_.entries.edit_open(node, [](NodeFacts& /*facts*/, OpenFacts& open) {
      open.adds = OpenFacts::Adds::kIfWritten;
    });
  }
  return *node.open_file();
}

OpenFile& FileOps::reattach(Node& node) {
  Directory* folder = former_folder_of(node).value_or(nullptr);
  OpenFile& file = attach(node);
  if (node.container() != nullptr) return file;
  deps_.grouper.place_unnamed(node, folder);
  deps_.dirty.note_change(node);  // it needs its record again, to outlast the daemon
  return file;
}

void FileOps::detach(Node& node) {
  deps_.entries.edit(node, [](NodeFacts& facts) {
    facts.is_open_file = false;
    --facts.in_use;
  });
  node.detail.reset();
  if (node.has_name()) return;
  if (node.stored) deps_.dirty.note_change(node);
  deps_.grouper.place_unlinked(node);
  deps_.tree.collect(node);
}

}  // namespace lrufs::cache
