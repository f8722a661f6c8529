#pragma once

#include <absl/functional/function_ref.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fs/cache/api/caller.h"
#include "fs/cache/api/calls.h"
#include "fs/cache/api/config.h"
#include "fs/cache/api/inheritance.h"
#include "fs/cache/api/kernel_cache.h"
#include "fs/cache/api/stats.h"
#include "fs/util/event_loop.h"

namespace lrufs::cache {

class Loader;
class RemoteCache;
class Rollback;
struct Parts;

// A cache, with one method for each filesystem call. A change goes through the same steps in each:
// it waits for the store to take it, is made, evicts for its own growth, and is answered.
//
// One thread makes all calls, calls `end_iteration` after each, and runs the `loop` in between.
// Other threads go through Admin. An unknown number gets ESTALE. An unknown handle is one that a
// crash has lost, and gets EIO.
class Cache {
 public:
  // Opens and loads the store, and changes nothing in it.
  static Result<std::unique_ptr<Cache>> open(const Config& config, KernelCache& kernel,
                                             const Inheritance& inheritance = {});
  ~Cache();
  // Call once nothing can make the mount fail. Saves the settings, and evicts until the limits
  // hold.
  void start();
  // Answers whatever still waits, and closes the store.
  Result<> close(Ending ending);
  // Closes the store too, but leaves all handles open, and gives the state for the next daemon.
  // Only opens may still be waiting: they get EIO, and can be made again there.
  Result<std::string> suspend();
  // With `keep_alive`, the shared memory that holds the state in case this daemon dies.
  [[nodiscard]] const Descriptor& journal() const;

  [[nodiscard]] const Config& config() const;
  // Those that the store had. Ask before `start`.
  [[nodiscard]] RuleChoice remembered_rules() const;
  [[nodiscard]] Timestamp mounted_at() const;
  EventLoop& loop() { return loop_; }
  void end_iteration();
  // So much waits for the store that no further call should be made for now.
  [[nodiscard]] bool is_saturated() const;
  // Changes with each step of the long work that a call may wait for: evicting, and downloading.
  [[nodiscard]] std::uint64_t progress() const;

  // Names. Each NodeInfo that one of these, `create` or `list` gives must be given back to
  // `forget`.
  void lookup(InodeNumber parent, std::string_view name, const Caller& caller,
              Reply<std::optional<NodeInfo>> reply);
  void forget(InodeNumber number, std::uint64_t count);
  void make(Name name, NewNode what, const Caller& caller, Reply<NodeInfo> reply);
  void link(InodeNumber number, Name name, const Caller& caller, Reply<NodeInfo> reply);
  void remove(Name name, Reply<> reply);
  void rename(Name from, Name to, Rename how, const Caller& caller, Reply<> reply);
  void read_link(InodeNumber number, const Caller& caller,
                 Reply<std::string_view> reply);  // on any thread

  // Directories. `add` gets each name after the cookie `after`, with its own cookie, until it gives
  // false. It gets "." and ".." too, which are not to be forgotten.
  using AddName = absl::FunctionRef<bool(std::string_view, const NodeInfo&, std::uint64_t)>;
  Result<HandleId> open_directory(InodeNumber number, const Caller& caller = {});
  Result<> list(HandleId handle, std::uint64_t after, AddName add);
  void release_directory(HandleId handle);
  void sync_directory(Reply<> reply);  // on any thread

  // Files. `flags` are those of open(2), and an empty name stands for O_TMPFILE.
  void create(Name name, mode_t mode, int flags, const Caller& caller, Reply<Opened> reply);
  // `waiting` is called if it has to wait for other processes.
  void open(InodeNumber number, int flags, const Caller& caller, Reply<Opened> reply,
            std::function<void(Ticket)> waiting);
  void interrupt(Ticket ticket);
  void write(HandleId handle, const Caller& caller, std::uint64_t offset, std::string_view bytes,
             Reply<> reply);
  void allocate(HandleId handle, const Caller& caller, int mode, std::uint64_t offset,
                std::uint64_t length, Reply<> reply);
  void release(HandleId handle);
  // These reply on any thread.
  void read(HandleId handle, std::uint64_t offset, std::size_t length, Reply<Pieces> reply);
  void seek(HandleId handle, std::uint64_t offset, store::Seek what, Reply<std::uint64_t> reply);
  void flush(HandleId handle, const Caller& caller, Reply<> reply);
  void sync(HandleId handle, Reply<> reply);

  // Attributes. `handle` is the descriptor that the call came through, if any.
  Result<NodeInfo> attributes(InodeNumber number, std::optional<HandleId> handle,
                              const Caller& caller = {});
  void set_attributes(InodeNumber number, std::optional<HandleId> handle,
                      const AttributeChanges& changes, const Caller& caller,
                      const Reply<NodeInfo>& reply);
  // Without a name it gives all names, each with a NUL after it. It replies on any thread.
  void get_xattr(InodeNumber number, std::optional<std::string> name, const Caller& caller,
                 Reply<std::string> reply);
  void set_xattr(InodeNumber number, XattrChange change, Reply<> reply);
  Space space(InodeNumber number);

  // For a client that keeps files of its own in the cache. None of these is a use of an entry.
  [[nodiscard]] std::optional<Sighting> find(std::string_view path) const;
  // When the entry was last used that a new file would evict first. It is 0 if the file fits as
  // things are, and the latest of all times if it cannot fit.
  [[nodiscard]] Timestamp last_use_of_victim(std::string_view path, std::uint64_t size) const;
  void move_in_line(InodeNumber file, InLine place);

  // Inspection, which is no use of any entry.
  // For a user, it names only the folders that they could list, and those on `path`.
  void stats(std::function<void(Stats)> done, const std::optional<User>& user = {},
             std::string_view path = {});
  // It gives `Stats::stuck`, since only the caller knows which calls are not answered.
  using StuckCheck = std::function<std::optional<std::string>()>;
  void set_stuck_check(StuckCheck check) { stuck_check_ = std::move(check); }
  void set_origin_stats(std::function<void(Stats&)> add) { origin_stats_ = std::move(add); }
  // Does one slice at each call, and gives none at the end. Any thread may destroy it.
  using EntrySlices = std::function<std::optional<std::vector<EntryInfo>>()>;
  // The entries at or beneath a node, next victim first and kept ones last.
  EntrySlices entries(InodeNumber top);
  [[nodiscard]] std::string rules_text() const;
  // About the remote. Any thread may ask for the first, which wait a moment for its first answer.
  [[nodiscard]] std::vector<std::string> first_warnings() const;
  // After `close`. Fails if a remote that is required has lost uploads.
  [[nodiscard]] Result<std::vector<std::string>> last_warnings() const;

  // Opaque outside fs/cache.
  Parts& parts() { return *parts_; }
  RemoteCache* remote() { return remote_.get(); }

 private:
  Cache();
  store::Events store_events();
  Result<> load(const Inheritance& inheritance);
  Result<> start_journal(std::string_view inherited);
  void cancel_waiting();
  void finish_work();

  EventLoop loop_;
  StuckCheck stuck_check_;
  std::function<void(Stats&)> origin_stats_;
  std::unique_ptr<store::Store> store_;
  std::unique_ptr<Parts> parts_;
  std::unique_ptr<Loader> loader_;       // until `start`
  std::unique_ptr<Rollback> rollback_;   // until then too, after a crash
  std::unique_ptr<RemoteCache> remote_;  // null without a remote
};

}  // namespace lrufs::cache
