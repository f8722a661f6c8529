#pragma once

#include <absl/container/btree_map.h>

#include <optional>
#include <string>

#include "fs/cache/entry/process_table.h"
#include "fs/cache/tree/tree.h"

namespace lrufs::cache {

// Follows how folders are filled, where no rule says what they are. `kind_of` draws the conclusion.
//
// A folder is one value until it has shown that it is a collection: by its growth, by losing a file
// while it was being filled, or because its users could not make it again. In doubt it stays whole:
// too coarse costs a miss, too fine a wrong hit.
class FolderInference {
 public:
  struct Deps {
    Tree& tree;
    DirtyNodes& dirty;
    Entries& entries;
    ProcessTable& table;
    Processes& processes;
  };
  // Whether --max-entries or --max-inodes is reached, so that even an empty file takes room.
  enum class Names { kPlenty, kScarce };

  // It is a part of the default rules.
  FolderInference(const Deps& deps, bool is_on) : deps_(deps), is_on_(is_on) {}

  [[nodiscard]] bool is_on() const { return is_on_; }

  // What users are about to do. `process` is 0 if it cannot be seen.
  void making(Place place, Node& node, const Caller& caller, pid_t process, Names names);
  void made_without_process(Directory& folder);
  void linking(Place place, const Node& file, pid_t process);
  // `replaced` is what has the new name so far, or null.
  void moving(const Link& link, Place to, const Node* replaced, pid_t process);
  void removing(const Link& link);
  // An open file is about to get its first bytes. Call before the limits are checked.
  void first_write(Node& file, pid_t process);
  // Its writers are done with it, whatever came of that.
  void finished(Node& file);
  // The directory is about to get another name. Gives whether the names in it must show again that
  // it is a collection.
  bool renaming(Directory& folder);

  // Makes collections of the folder and of all above it, for good.
  void split(Directory& folder, FolderKind reason);
  // An import has found that the original of this folder is a collection.
  void imported_collection(Directory& folder);
  // Something is about to be evicted from this folder, which is therefore a collection too.
  void losing(Directory& folder, Cause cause);

  // For a folder that is being loaded: that process was filling it.
  void restore_filler(Directory& folder, pid_t process);
  // Ends one go that has had its quiet. False if there is none.
  bool step();

  // Of the last job that lost its own files.
  [[nodiscard]] const std::optional<std::string>& warning() const { return warning_; }

 private:
  // For the folders from `start` up to, but not with, `end`. With a process, that is filling them.
  void note(Directory& start, const Directory* end, policy::Addition addition,
            std::optional<pid_t> process = {});
  void await_quiet(const Directory& folder, Timestamp from);
  void find_set_up(Directory& start, const Caller& caller, pid_t process);
  void find_bound(const Directory& start, pid_t process);
  void set_kind(Directory& folder, FolderKind kind);

  Deps deps_;
  bool is_on_;
  // The folders that have a filler, by when to look whether their go has ended.
  absl::btree_multimap<Timestamp, InodeNumber> awaited_;
  absl::btree_set<InodeNumber> is_awaited_;
  std::optional<std::string> warning_;
};

}  // namespace lrufs::cache
