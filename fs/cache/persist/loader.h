#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <utility>
#include <vector>

#include "fs/cache/evict/evictor.h"
#include "fs/util/processes.h"
#include "store/store.h"

namespace lrufs::cache {

using NodeSet = absl::flat_hash_set<InodeNumber>;

// Rebuilds the tree and the order from the store, and clears away what a crash left half done.
//
// The store knows of nodes and their uses, and nothing of entries. The rules make those afresh, so
// they may differ from the rules of the last mount.
class Loader {
 public:
  struct Deps {
    store::Store& store;
    Processes& processes;
    DirtyNodes& dirty;
    Tree& tree;
    Entries& entries;
    LruOrder& order;
    Accounts& accounts;
    FolderInference& inference;
    Grouper& grouper;
    Marks& marks;
    Evictor& evictor;
  };

  // What another daemon has handed over, and so is no leftover of a crash.
  struct Spared {
    NodeSet unlinked;
    NodeSet unfinished;
  };

  explicit Loader(const Deps& deps) : deps_(deps) {}

  // Removes nothing that a name still leads to.
  Result<> read(Spared spared);
  // Those that `recover` will remove.
  [[nodiscard]] NodeSet unfinished() const;
  // Removes unfinished files, and marks the entries that have lost one.
  void recover();

 private:
  // What a directory's record says that takes effect once it has its place.
  struct Folder {
    NodeRef node;
    std::uint64_t quota = 0;
    pid_t writer = 0;
  };

  void add(const store::InodeRecord& record);
  void add_folder(const store::InodeRecord& record, Folder& folder);
  Folder& folder(InodeNumber number);
  std::vector<Directory*> place_directories();
  void drop_unreachable();
  void place_files(const std::vector<Directory*>& directories);
  void mark_entries_of_several();

  Deps deps_;
  Spared spared_;
  absl::flat_hash_map<InodeNumber, Folder> folders_;
  std::vector<std::pair<NodeRef, Cause>> unfinished_;
  std::vector<std::pair<Timestamp, NodeRef>> emptied_;
};

}  // namespace lrufs::cache
