#include <fcntl.h>

#include "fs/cache/cache.h"
#include "fs/cache/calls/nodes.h"
#include "fs/cache/remote/remote_cache.h"

namespace lrufs::cache {
namespace {

Opened opened_of(Parts& parts, const Handle& handle, const Caller& caller) {
  if (parts.journal.is_on()) parts.journal.add(record_of(handle, caller.request));
  return {handle.id, handle.writing || parts.journal.may_lose(*handle.node),
          node_info_of(parts, *handle.node)};
}

// For the open of a node that a crash has lost. On a second try, the crash came within the call.
// All threads that the daemon cannot see have the number 0, so their tries cannot be told apart.
Error error_of_lost(Parts& parts, const Caller& caller) {
  if (caller.thread != 0 && parts.retries.is_opening(caller.thread)) {
    parts.retries.remove(caller.thread);
    return {EIO};
  }
  parts.retries.add_open(caller.thread);
  return {ESTALE};
}

// Does `work` with the handle, for whose file it then evicts.
template <typename Work>
Result<> through_handle(Parts& parts, HandleId id, Work work) {
  Handle* handle = parts.files.find(id);
  if (handle == nullptr) return fail(EIO);
  return parts.perform({handle->writing, handle->opener, handle->writing ? handle->node : nullptr},
                       [&](Operation& /*operation*/) -> Result<> { return work(*handle); });
}

// The same for a change to its bytes, unless the store has refused that.
template <typename Change>
Result<> change_bytes(Parts& parts, HandleId id, const Caller& caller, const Result<>& admitted,
                      Change change) {
  return through_handle(parts, id, [&](Handle& handle) {
    Node& node = *handle.node;
    if (!admitted) return Result<>(parts.io.refuse(node));
    return change(handle).map([&] {
      if (drop_privileges(node, caller)) parts.kernel.invalidate_attributes(node.number);
    });
  });
}

}  // namespace

void Cache::create(Name name, mode_t mode, int flags, const Caller& caller, Reply<Opened> reply) {
  const auto make_file = [=, this](Place place) -> Result<Handle*> {
    if (place.name.empty()) return parts_->files.create_unnamed(place.parent, mode, flags, caller);
    Result<Handle*> made = parts_->files.create(place, mode, flags, caller);
    // A fetch or a rollback has added the name since the kernel looked, so it must look again.
    const bool is_stale = !made && made.error().code == EEXIST && (flags & O_EXCL) == 0;
    if (!is_stale) return made;
    parts_->retries.add_open(caller.thread);
    return fail(ESTALE);
  };
  parts_->change(store::Change::kMetadata, {.thread = caller.thread}, std::move(reply),
                 [this, make_file, caller, name = std::move(name)](Operation& operation) {
                   return place_on_path(*parts_, name.parent, name.name, caller)
                       .and_then(make_file)
                       .map([&](const Handle* handle) {
                         operation.grown = handle->node;
                         parts_->tree.looked_up(*handle->node);
                         return opened_of(*parts_, *handle, caller);
                       });
                 });
}

// An open that waits is answered within the operation that lets it in.
void Cache::open(InodeNumber number, int flags, const Caller& caller, Reply<Opened> reply,
                 std::function<void(Ticket)> waiting) {
  const bool empties = (flags & O_TRUNC) != 0;
  auto work = [=, this, reply = std::move(reply),
               waiting = std::move(waiting)](const Result<>& admitted) {
    const Result<NodeRef> node = admitted.and_then([&] { return node_at(*parts_, number); });
    if (!node) return reply(fail(admitted ? error_of_lost(*parts_, caller) : admitted.error()));
    if ((*node)->is(FileState::kRemote)) {
      const Need need = empties ? Need::kName : Need::kValue;
      return remote_->download(**node, need, caller, [=, this](const Result<>& waited) {
        waited ? open(number, flags, caller, reply, waiting) : reply(fail(waited.error()));
      });
    }
    const auto opened = [this, flags, caller, reply](const Result<Handle*>& got) {
      if (got && (flags & (O_ACCMODE | O_DIRECT)) == O_RDONLY) {
        parts_->pages.before_open(*(*got)->node);
      }
      reply(got.map([&](const Handle* handle) { return opened_of(*parts_, *handle, caller); }));
    };
    parts_->perform({!(*node)->has_name(), caller.thread}, [&](Operation& /*operation*/) {
      if (const auto ticket = parts_->files.open(**node, flags, caller, opened)) waiting(*ticket);
    });
  };
  if (!empties) return work({});
  parts_->admit(store::Change::kMetadata, std::move(work));
}

void Cache::interrupt(Ticket ticket) {
  parts_->open_queue.interrupt(ticket);
}

void Cache::read(HandleId handle, std::uint64_t offset, std::size_t length, Reply<Pieces> reply) {
  const Handle* found = parts_->files.find(handle);
  if (found == nullptr) return reply(fail(EIO));
  parts_->io.read(*found->node, offset, length, std::move(reply));
}

void Cache::seek(HandleId handle, std::uint64_t offset, store::Seek what,
                 Reply<std::uint64_t> reply) {
  const Handle* found = parts_->files.find(handle);
  if (found == nullptr) return reply(fail(EIO));
  parts_->io.seek(*found->node, offset, what, std::move(reply));
}

// Only a write that has to wait copies its bytes.
void Cache::write(HandleId handle, const Caller& caller, std::uint64_t offset,
                  std::string_view bytes, Reply<> reply) {
  const auto work = [=, this](const Result<>& admitted, std::string_view data) {
    return change_bytes(*parts_, handle, caller, admitted, [&](Handle& found) {
      return parts_->io.write(found, caller, offset, data).map([&] {
        parts_->store.note_cached(found.node->number, offset, data.size());
      });
    });
  };
  if (parts_->admission.is_open(store::Change::kContents)) return reply(work({}, bytes));
  parts_->admission.wait(store::Change::kContents, bytes.size(),
                         [work, copy = std::string(bytes), reply = std::move(reply)](
                             const Result<>& admitted) { reply(work(admitted, copy)); });
}

void Cache::allocate(HandleId handle, const Caller& caller, int mode, std::uint64_t offset,
                     std::uint64_t length, Reply<> reply) {
  parts_->admit(store::Change::kContents,
                [=, this, reply = std::move(reply)](const Result<>& admitted) {
                  reply(change_bytes(*parts_, handle, caller, admitted, [&](Handle& found) {
                    return parts_->io.allocate(found, mode, offset, length);
                  }));
                });
}

// When close() returns, the file's victims are gone for every process.
void Cache::flush(HandleId handle, const Caller& caller, Reply<> reply) {
  Handle* found = parts_->files.find(handle);
  if (found == nullptr) return reply(fail(EIO));
  if (!found->writing) return reply({});
  OpenFile& file = *found->node->open_file();
  const auto wait = file.left_backlog ? Backlog::Wait::kLimits : Backlog::Wait::kOwn;
  const policy::Usage uncounted = uncounted_of(*found->node);
  const Result<> flushed = through_handle(*parts_, handle, [&](Handle& own) {
    if (!std::exchange(own.flushed, true)) parts_->journal.add(saved::FileFlushed{{handle}});
    return parts_->files.flush(own, caller);
  });
  if (!file.caused_removal && !file.left_backlog) return reply(flushed);
  file.caused_removal = file.left_backlog = false;
  const policy::Usage counted = uncounted - uncounted_of(*found->node);
  parts_->backlog.after(wait, [=, this, reply = std::move(reply)] {
    const Result<> outcome = flushed.and_then([&] {
      return through_handle(*parts_, handle, [&](Handle& own) {
        return parts_->io.confirm_room(*own.node, counted);
      });
    });
    parts_->kernel.after_invalidations([outcome, reply] { reply(outcome); });
  });
}

// It holds the file's lock in the kernel, so it must not wait for invalidations.
void Cache::sync(HandleId handle, Reply<> reply) {
  const Result<> finished =
      through_handle(*parts_, handle, [&](Handle& found) { return parts_->files.fsync(found); });
  if (!finished) return reply(finished);
  parts_->writer.sync(std::move(reply));
}

void Cache::release(HandleId handle) {
  std::ignore = through_handle(*parts_, handle, [&](Handle& found) {
    parts_->journal.add(saved::FileClosed{handle});
    parts_->pages.after_release(*found.node);
    parts_->files.release(found);
    return Result<>();
  });
}

}  // namespace lrufs::cache
