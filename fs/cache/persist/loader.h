#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "fs/cache/entry/entries.h"
#include "fs/cache/entry/grouper.h"
#include "fs/cache/evict/evictor.h"
#include "fs/cache/tree/tree.h"
#include "store/store.h"

namespace lrufs::cache {

// Rebuilds the tree and the order from the store, and clears away what a crash left half done.
//
// Each file starts as an entry of its own, with its recorded use. The rules then join them, just as
// after a rename, so the rules may differ from those of the last mount.
class Loader {
 public:
  struct Parts {
    store::Store& store;
    Journal& journal;
    Tree& tree;
    Ledger& ledger;
    Grouper& grouper;
    Evictor& evictor;
  };

  explicit Loader(const Parts& parts) : parts_(parts) {}

  // Changes nothing in the store.
  Result<> read();
  void recover();

 private:
  void add(const store::InodeRecord& record);
  Node& directory(InodeNumber number);
  void index_names();
  void drop_unreachable();
  void doom_entries_of_several();

  Parts parts_;
  absl::flat_hash_map<InodeNumber, NodeRef> directories_;
  std::vector<NodeRef> nameless_;
  std::vector<NodeRef> unfinished_;
  std::vector<std::pair<Timestamp, NodeRef>> emptied_;
};

}  // namespace lrufs::cache
