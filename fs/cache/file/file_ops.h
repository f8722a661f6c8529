#pragma once

#include <absl/container/flat_hash_set.h>

#include <functional>
#include <optional>

#include "fs/cache/file/close_classifier.h"
#include "fs/cache/file/file_io.h"
#include "fs/cache/file/open_file.h"
#include "fs/cache/file/open_queue.h"
#include "fs/cache/names/name_ops.h"

namespace lrufs::cache {

struct AttributeChanges {
  std::optional<mode_t> mode;
  std::optional<uid_t> uid;
  std::optional<gid_t> gid;
  std::optional<std::uint64_t> size;
  std::optional<Timestamp> atime;
  std::optional<Timestamp> mtime;
};

// Why the handles that are left will never be released.
enum class Ending {
  kUnmounted,  // they were all closed, but the kernel may drop its last releases
  kStopped,    // they are still open
};

// The life of a regular file from open to last close.
//
//   create, O_TRUNC --> unfinished --+-- fsync, or the last writer's release --> finished
//                                    +-- a write fails ------> removed now
//                                    +-- a writer is killed -> removed at the last release
//
// A flush comes at every close() of every copy of a descriptor, so it does not end the file. The
// opener's flush counts the bytes.
class Files {
 public:
  struct Parts {
    store::Store& store;
    Kernel& kernel;
    Journal& journal;
    Tree& tree;
    Ledger& ledger;
    Grouper& grouper;
    Evictor& evictor;
    Remover& remover;
    Names& names;
    Contents& contents;
    Turns& turns;
    Closers& closers;
    Ties& ties;
    Meter& meter;
    Processes& processes;
    NodeEvents& events;
  };
  using Opened = std::function<void(Result<Handle*>)>;

  explicit Files(const Parts& parts) : parts_(parts) {}

  // `flags` are those of open(2).
  Result<Handle*> create(Place place, mode_t mode, int flags, const Caller& caller);
  // Gives a ticket if the open has to wait its turn.
  std::optional<Turns::Ticket> open(Node& node, int flags, const Caller& caller, Opened opened);
  // The thread has looked a name up and found it absent, so its next open is no second try.
  void saw_miss(pid_t thread) {
    if (!retrying_.empty()) retrying_.erase(thread);
  }

  void flush(Handle& handle, const Caller& caller, Done done);
  void fsync(Node& node, Done done);
  void release(Handle& handle);
  void release_all(Ending ending);

  // `handle` is the descriptor that the call came through, if any.
  Result<> set_attributes(Node& node, Handle* handle, const AttributeChanges& changes,
                          const Caller& caller);

 private:
  Result<Handle*> open_now(Node& node, int flags, const Caller& caller, Turns::Claim claim);
  Result<> admit_to_evicted(Node& node, bool writing, pid_t thread);
  Handle& add_handle(Node& node, int flags, Turns::Claim claim);
  void start_value(Handle& handle, int flags);
  void close_written(Handle& handle);
  void end_writing(Node& node);
  void finish(Node& node);
  void end_edit(Node& node);
  Result<> truncate_by_path(Node& node, std::uint64_t size, const Caller& caller);
  OpenFile& attach(Node& node);
  void detach(Node& node);

  Parts parts_;
  absl::flat_hash_set<Node*> being_open_;
  absl::flat_hash_set<pid_t> retrying_;  // threads whose last open got ESTALE
};

}  // namespace lrufs::cache
