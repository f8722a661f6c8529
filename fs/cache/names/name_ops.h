#pragma once

#include <string_view>

#include "fs/cache/entry/grouper.h"
#include "fs/cache/evict/evictor.h"
#include "fs/cache/evict/group_writers.h"
#include "fs/cache/tree/caller.h"
#include "fs/cache/tree/node_events.h"
#include "fs/cache/tree/tree.h"
#include "fs/util/processes.h"
#include "store/util/error.h"

namespace lrufs::cache {

// A name in a directory, taken or not.
struct Place {
  Node& parent;
  std::string_view name;
};

struct NewNode {
  mode_t mode = 0;
  std::uint32_t rdev = 0;
  std::string_view target;  // of a symlink
};

enum class Rename { kReplace, kNoReplace, kExchange };

// The file calls that read or change names. The kernel has checked permissions and types.
class Names {
 public:
  struct Parts {
    store::Store& store;
    Tree& tree;
    Ledger& ledger;
    Grouper& grouper;
    Evictor& evictor;
    Ties& ties;
    Meter& meter;
    Fillers& fillers;
    Processes& processes;
    NodeEvents& events;
  };

  explicit Names(const Parts& parts) : parts_(parts) {}

  // Null for an absent name.
  static Result<Link*> lookup(Place place);

  // Makes a directory, symlink, special file, or empty file that nobody opens.
  Result<NodeRef> make(Place place, const NewNode& what, const Caller& caller);
  // `make` in two steps, between which a file can be opened. `add` cannot fail.
  Result<NodeRef> prepare(Place place, const NewNode& what, const Caller& caller);
  void add(Place place, Node& node, const Caller& caller);

  Result<> link(Node& node, Place place, const Caller& caller);
  // Removes a file or an empty directory.
  Result<> remove(Place place);
  Result<> rename(Place from, Place to, Rename how, const Caller& caller);

  Result<std::string_view> read_symlink(Node& node);

  // An open directory holds its group.
  Result<> open_directory(Node& node);
  void close_directory(Node& node);

 private:
  static Result<> check_free(Place place);
  Result<> check_room(Place place, mode_t mode);
  Result<> check_fits(const Node& node, Place place, const Node* replaced);
  Result<> check_rename(const Link& source, Place to, const Link* target, Rename how);
  void settle_around(Node& node, Node& parent);
  void drop(Link& link);
  void renamed(const Link& link, policy::PathHash former, const Caller& caller);
  void note_filler(const Node& node, const Caller& caller);

  Parts parts_;
};

}  // namespace lrufs::cache
