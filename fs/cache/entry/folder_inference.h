#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_set.h>

#include <deque>
#include <optional>
#include <string>

#include "fs/cache/entry/folder_writers.h"
#include "fs/util/event_loop.h"
#include "fs/util/slice.h"
#include "policy/rules.h"

namespace lrufs::cache {

// Tells the folders that are one value from those that are collections, where no rule says.
//
// A new folder is whole once the processes that filled it have exited, or it has been renamed into
// place. It becomes a collection, for good, when it loses a file before that, or when another
// process adds one later. In doubt it stays whole: too coarse costs a miss, too fine a wrong hit.
class FolderInference {
 public:
  FolderInference(const policy::Rules& rules, Tree& tree, Entries& entries, DirtyNodes& dirty,
                  EventLoop& loop, Processes& processes);

  // It is a part of the default rules.
  [[nodiscard]] bool is_on() const { return rules_.has_defaults(); }
  // Why the folder is whole or not.
  static FolderKind kind_of(const Directory& folder);
  // The rule that finds a marker in the folder, if one does.
  [[nodiscard]] std::optional<policy::RuleId> marker_of(const Node& folder) const;
  // Whether a name in the folder that this rule would keep is a part of a value instead.
  [[nodiscard]] bool overrides_keep(const Directory& folder,
                                    std::optional<policy::RuleId> keep) const;

  // What users do. `process` is 0 if it cannot be seen.
  void made(Node& node, pid_t process);
  // Call before the limits are checked: the file holds its folder only if that stays whole.
  void first_write(Node& file, pid_t process);
  // The file has got another name.
  void added(const Link& link, pid_t process);
  // Its writers are done with it, whatever came of that.
  void finished(Node& node);
  void renamed(const Link& link, const Node& former_parent, pid_t process);
  // The name is about to be removed, or given to another file.
  void removing(const Link& link);

  // This name has come or gone.
  void review_marker(Place place);
  void forget(Directory& folder) { writers_.forget(folder); }
  // Makes collections of the folder and of all above it.
  void split(Directory& folder, FolderKind reason);
  // There is no room for a new name in the folder. Gives whether that has parted a whole one.
  bool split_for_new_name(Directory& folder);
  // The entry is about to be evicted, without what is around it.
  void evicting(Item& entry, Cause cause);
  // The same for one name of a file in this folder.
  void losing_file(Directory& folder, Cause cause);
  // For a folder that is being loaded: that process is still filling it.
  void restore_writer(Directory& folder, pid_t process);

  // Whatever depends on a folder being whole must first `poll`, and `step` until that gives false.
  void poll();
  bool step();
  // Takes each late file that is still there for an addition. Gives whether there was one.
  bool confirm_additions();

  // Of the last job that lost its own files.
  [[nodiscard]] const std::optional<std::string>& warning() const { return warning_; }

 private:
  // A file that came late to a folder. It may yet be removed, or be renamed to replace another.
  struct LateFile {
    NodeRef node;
    NodeRef folder;
    FolderWriters::Writer writer = 0;
    Timestamp finished_at = 0;
  };

  enum class Content { kEmpty, kBytes };

  // Gives the innermost folder for which the file is late, if any.
  Directory* note_writer(Directory& start, const Directory* end, FolderWriters::Writer writer,
                         Content content);
  void note_addition(const Link& link, const Directory* end, pid_t process, Content content);
  void confirm(const LateFile& file);
  void set_added_at(Directory& folder);
  void set_kind(Directory& folder, FolderKind kind);

  const policy::Rules& rules_;
  Tree& tree_;
  Entries& entries_;
  DirtyNodes& dirty_;
  FolderWriters writers_;

  absl::btree_map<InodeNumber, LateFile> being_written_;
  std::deque<LateFile> finished_;
  absl::flat_hash_set<policy::PathHash> lately_removed_;
  std::optional<std::string> warning_;
  SlicedTask catch_up_;
  EventLoop::Timer poll_timer_;
};

}  // namespace lrufs::cache
