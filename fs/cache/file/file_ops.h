#pragma once

#include <functional>
#include <optional>

#include "fs/cache/file/close_classifier.h"
#include "fs/cache/file/file_io.h"
#include "fs/cache/file/handles.h"
#include "fs/cache/file/open_queue.h"
#include "fs/cache/file/retries.h"
#include "fs/cache/names/name_ops.h"

namespace lrufs::cache {

// The life of a regular file from open to last close: see FileState. None of these calls evicts.
//
// A flush comes at every close() of every copy of a descriptor, so it does not finish the file. The
// opener's flush counts the bytes, and the last writer's release or an fsync finishes it.
class FileOps {
 public:
  struct Deps {
    store::Store& store;
    KernelCache& kernel;
    Tree& tree;
    DirtyNodes& dirty;
    Entries& entries;
    ProcessTable& table;
    LruOrder& order;
    Grouper& grouper;
    Dependencies& dependencies;
    FolderInference& inference;
    EventCounters& counters;
    Evictor& evictor;
    Remover& remover;
    const LimitCheck& limits;
    RoomMaker& room;
    NameOps& names;
    FileIo& io;
    OpenQueue& open_queue;
    Retries& retries;
    CloseClassifier& classifier;
    Processes& processes;
    NodeEvents& events;
  };

  explicit FileOps(const Deps& deps) : deps_(deps) {}

  // Null for an unknown id.
  Handle* find(HandleId id) { return handles_.find(id); }
  HandleTable<Handle>& handles() { return handles_; }
  // Adds a handle that another daemon gave out. That is no use of the file. One without a name
  // counts toward the quota of `folder`, unless that is gone.
  Handle& reopen(Node& node, HandleId id, OpenQueue::Claim claim, const Node* folder);

  // `flags` are those of open(2).
  Result<Handle*> create(Place place, mode_t mode, int flags, const Caller& caller);
  // For O_TMPFILE.
  Result<Handle*> create_unnamed(Node& parent, mode_t mode, int flags, const Caller& caller);
  // Begins the value of a new node that has no name, and that no process writes.
  Handle& open_staging(Node& node);
  // Ends it, which is no put. Its bytes stay in the store only if `has_contents` was cleared.
  void close_staging(Handle& handle) { remove_handle(handle); }
  // Gives a ticket if the open has to wait for other processes.
  std::optional<Ticket> open(Node& node, int flags, const Caller& caller, Reply<Handle*> opened);

  Result<> flush(Handle& handle, const Caller& caller);
  // All of fsync but the wait for the disk.
  Result<> fsync(Handle& handle);
  void release(Handle& handle);
  void release_all(Ending ending);

  // `handle` is the descriptor that the call came through, if any.
  Result<> set_attributes(Node& node, Handle* handle, const AttributeChanges& changes,
                          const Caller& caller);

 private:
  Handle& add_new(Node& node, int flags, const Caller& caller, pid_t process);
  void answer(Node& node, int flags, const Caller& caller, OpenQueue::Claim claim,
              const Reply<Handle*>& opened);
  void note_use(Node& node, const Caller& caller);
  Result<Handle*> open_now(Node& node, int flags, const Caller& caller, OpenQueue::Claim claim);
  Result<Handle*> open_handle(Node& node, int flags, const Caller& caller, OpenQueue::Claim claim);
  Result<> admit_to_evicted(Node& node, bool writing, pid_t thread);
  Handle& add_handle(Node& node, int flags, OpenQueue::Claim claim);
  Handle& add_handle_as(HandleId id, Node& node, OpenQueue::Claim claim);
  void remove_handle(Handle& handle);
  void begin(Handle& handle, int flags);
  void apply(Node& node, FileEvent event);
  void abandon(Node& node);
  void use_if_written(Handle& handle);
  void end_writing(Node& node, pid_t process);
  void finish(Node& node);
  void end_edit(Node& node);
  Result<> truncate_by_path(Node& node, std::uint64_t size, const Caller& caller);
  // Where a closed file without a name would count. None if its quota's folder is gone.
  [[nodiscard]] std::optional<Directory*> former_folder_of(const Node& node) const;
  OpenFile& attach(Node& node);
  // The same for a file that may have lost its name while it was closed.
  OpenFile& reattach(Node& node);
  void detach(Node& node);

  Deps deps_;
  HandleTable<Handle> handles_;
};

}  // namespace lrufs::cache
