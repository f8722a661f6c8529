#include "fs/cache/file/file_ops.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include "fs/util/clock.h"

namespace lrufs::cache {

Result<Handle*> Files::create(Place place, mode_t mode, int flags, const Caller& caller) {
  saw_miss(caller.thread);
  const auto made = parts_.names.prepare(place, {.mode = S_IFREG | (mode & 07777)}, caller);
  if (!made) return fail(made.error());
  Node& node = **made;
  Handle& handle = add_handle(node, flags, {parts_.processes.of(caller.thread), true});
  node.open_file()->is_new = node.open_file()->never_counted = true;
  parts_.names.add(place, node, caller);
  start_value(handle, flags);
  parts_.evictor.settle();
  return &handle;
}

std::optional<Turns::Ticket> Files::open(Node& node, int flags, const Caller& caller,
                                         Opened opened) {
  // Most readers have one thread, and finding a thread's process is not free.
  Turns::Claim claim{.process = caller.thread,
                     .writing = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) != 0};
  if (claim.writing || node.atomic) claim.process = parts_.processes.of(caller.thread);
  if (!node.atomic || !parts_.turns.must_wait(node, claim)) {
    opened(open_now(node, flags, caller, claim));
    return std::nullopt;
  }
  auto granted = [=, this, file = NodeRef(&node),
                  opened = std::move(opened)](const Result<>& turn) {
    opened(turn ? open_now(*file, flags, caller, claim) : fail(turn.error()));
  };
  return parts_.turns.wait(node, claim, std::move(granted));
}

Result<Handle*> Files::open_now(Node& node, int flags, const Caller& caller, Turns::Claim claim) {
  const bool was_evicted = node.is_evicted();
  if (was_evicted) {
    if (auto in = admit_to_evicted(node, claim.writing, caller.thread); !in)
      return fail(in.error());
  }
  saw_miss(caller.thread);
  Handle& handle = add_handle(node, flags, claim);
  if (node.entry == nullptr) parts_.grouper.place(node);
  parts_.ledger.use(*node.entry);
  node.attributes.atime = node.has_name() ? node.entry->used_at : now();
  parts_.journal.used(node);
  parts_.ties.used(node);

  if ((flags & O_TRUNC) != 0 || was_evicted) {
    if (node.links != nullptr) parts_.meter.dropped(*node.links);
    if (drop_privileges(node, caller)) parts_.kernel.forget_attributes(node);
    start_value(handle, flags);
  } else if ((flags & O_ACCMODE) != O_WRONLY) {
    parts_.meter.hit(node);
  }
  return &handle;
}

// The kernel had the name cached. ESTALE makes it look the name up again, so that O_CREAT works,
// but it does so only once. On that second try a reader has a miss, and a writer gets the nameless
// file, as if its value were evicted the moment that it closes.
Result<> Files::admit_to_evicted(Node& node, bool writing, pid_t thread) {
  if (retrying_.insert(thread).second) return fail(ESTALE);
  retrying_.erase(thread);
  if (!writing) return fail(ENOENT);
  if (node.open_file() != nullptr) return fail(ENOSPC);  // a rejected file, still open elsewhere
  parts_.remover.remove_file(node, Cause::kLost);
  parts_.kernel.forget_contents(node);
  return {};
}

Handle& Files::add_handle(Node& node, int flags, Turns::Claim claim) {
  OpenFile& file = attach(node);
  file.ever_shared |= !file.handles.empty();
  Handle& handle = file.handles.emplace_back();
  handle.node = &node;
  handle.place = std::prev(file.handles.end());
  handle.opener = claim.process;
  handle.writing = claim.writing;
  handle.streaming = (flags & (O_ACCMODE | O_APPEND)) == O_WRONLY;
  if (claim.writing) ++file.writing_handles;
  return handle;
}

void Files::start_value(Handle& handle, int flags) {
  Node& node = *handle.node;
  // A database's journal is edited in place from birth: any state that it was in is worth keeping.
  node.unfinished |= !node.sidecar || (flags & O_ACCMODE) != O_RDWR;
  if (node.open_file()->writing_handles == 1) node.open_file()->abandoned = false;
  parts_.contents.begin(node);
  // Bypassing the page cache speeds large writes up. Older kernels then leave others' cached pages
  // stale and ignore O_SYNC, so only the plainest case gets it.
  handle.direct = (flags & O_ACCMODE) == O_WRONLY && (flags & (O_SYNC | O_DSYNC)) == 0 &&
                  !node.open_file()->ever_shared &&
                  (node.attributes.mode & (S_ISUID | S_ISGID)) == 0;
}

void Files::flush(Handle& handle, const Caller& caller, Done done) {
  if (!handle.writing) return done({});
  Node& node = *handle.node;
  OpenFile& file = *node.open_file();
  const Close close = parts_.closers.judge(handle, caller);
  file.abandoned |= close == Close::kKilled;
  handle.closed_by_opener |= close == Close::kByOpener;

  Result<> result;
  if (file.failure != 0) {
    result = fail(file.failure);
  } else if (close == Close::kByOpener && !file.abandoned && node.has_name()) {
    close_written(handle);
    result = parts_.contents.count(node);
  }
  if (!file.caused_removal) return done(result);
  parts_.kernel.after_notices([done = std::move(done), result] { done(result); });
}

void Files::close_written(Handle& handle) {
  if (std::exchange(handle.owes_use, false)) parts_.ledger.use(*handle.node->entry);
}

void Files::fsync(Node& node, Done done) {
  if (const OpenFile* file = node.open_file()) {
    if (auto counted = parts_.contents.count(node); !counted) return done(counted);
    if (!node.atomic && !node.shared && !file->abandoned) finish(node);
  }
  parts_.journal.sync(std::move(done));
}

void Files::release(Handle& handle) {
  const NodeRef node = handle.node;
  OpenFile& file = *node->open_file();
  if (handle.writing) {
    close_written(handle);
    if (--file.writing_handles == 0) end_writing(*node);
  }
  file.handles.erase(handle.place);
  if (file.handles.empty()) {
    if (file.abandoned && node->has_name()) {
      spdlog::info("removed {}: its writer was killed", path_of(*node));
      // Without a new file, its entry is as it would be had the writer died a moment sooner.
      if (file.is_new) {
        parts_.remover.remove_file(*node, Cause::kLost);
      } else {
        parts_.evictor.lose(*node, Cause::kLost);
      }
    }
    detach(*node);
  }
  if (node->atomic || !node->has_name()) parts_.turns.serve(*node);
  parts_.evictor.settle();
}

void Files::end_writing(Node& node) {
  const OpenFile& file = *node.open_file();
  if (file.failure != 0 || file.abandoned) return;
  if (node.has_name() && !parts_.contents.count(node)) return;
  finish(node);
  end_edit(node);
  parts_.ties.arrived(node);
}

void Files::end_edit(Node& node) {
  if (!node.edited) return;
  node.edited = false;
  parts_.events.written(node);
}

void Files::finish(Node& node) {
  if (!node.unfinished) return;
  node.unfinished = node.open_file()->is_new = false;
  parts_.store.finish(node.number);
  parts_.journal.changed(node);
  parts_.meter.put(node);
}

void Files::release_all(Ending ending) {
  while (!being_open_.empty()) {
    Node& node = **being_open_.begin();
    Handle& handle = node.open_file()->handles.front();
    const bool was_closed = ending == Ending::kUnmounted && handle.closed_by_opener;
    if (handle.writing && node.unfinished && !was_closed) {
      node.open_file()->failure = EIO;
      parts_.evictor.lose(node, Cause::kLost);
    }
    release(handle);
  }
}

Result<> Files::set_attributes(Node& node, Handle* handle, const AttributeChanges& changes,
                               const Caller& caller) {
  if (node.is_evicted() && node.open_file() == nullptr) return fail(ENOENT);
  if (changes.size && node.remote) return fail(EBUSY);  // its value is still on the way
  if (changes.size) {
    auto resized = handle != nullptr ? parts_.contents.resize(node, *changes.size)
                                     : truncate_by_path(node, *changes.size, caller);
    if (!resized) return resized;
    if (handle != nullptr) handle->note_change();
  } else if ((changes.atime || changes.mtime) && node.entry != nullptr) {
    parts_.ledger.use(*node.entry);
  }
  store::Attributes& attributes = node.attributes;
  if (changes.mode && (*changes.mode & 07777) != (attributes.mode & 07777)) {
    attributes.mode = (attributes.mode & S_IFMT) | (*changes.mode & 07777);
    parts_.events.mode_changed(node);
  }
  attributes.uid = changes.uid.value_or(attributes.uid);
  attributes.gid = changes.gid.value_or(attributes.gid);
  attributes.atime = changes.atime.value_or(attributes.atime);
  attributes.mtime = changes.mtime.value_or(attributes.mtime);
  attributes.ctime = now();
  parts_.journal.changed(node);
  return {};
}

Result<> Files::truncate_by_path(Node& node, std::uint64_t size, const Caller& caller) {
  // It holds the file's lock in the kernel, which those ahead of it may need, so it cannot wait.
  if (node.atomic && parts_.turns.must_wait(node, {parts_.processes.of(caller.thread), true})) {
    return fail(EBUSY);
  }
  const OpenFile& file = attach(node);
  if (node.entry == nullptr) parts_.grouper.place(node);
  auto result =
      parts_.contents.resize(node, size).and_then([&] { return parts_.contents.count(node); });
  if (file.writing_handles == 0) end_edit(node);
  if (file.handles.empty()) detach(node);
  parts_.evictor.settle();
  return result;
}

OpenFile& Files::attach(Node& node) {
  if (OpenFile* file = node.open_file()) return *file;
  auto file = std::make_unique<OpenFile>();
  file->counted_bytes = node.bytes();
  parts_.ledger.update(node, [&] {
    node.detail = std::move(file);
    ++node.holds;
  });
  being_open_.insert(&node);
  return *node.open_file();
}

void Files::detach(Node& node) {
  being_open_.erase(&node);
  parts_.ledger.update(node, [&] {
    node.detail.reset();
    --node.holds;
  });
  if (node.has_name()) return;
  parts_.grouper.place(node);
  parts_.tree.collect(node);
}

}  // namespace lrufs::cache
