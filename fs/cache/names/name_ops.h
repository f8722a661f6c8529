#pragma once

#include <string_view>

#include "fs/cache/api/caller.h"
#include "fs/cache/api/calls.h"
#include "fs/cache/evict/limit_check.h"
#include "fs/util/processes.h"
#include "store/util/error.h"

namespace lrufs::cache {

// The calls that read or change names. The kernel has checked permissions and types. None evicts.
class NameOps {
 public:
  struct Deps {
    store::Store& store;
    Tree& tree;
    Entries& entries;
    LruOrder& order;
    Grouper& grouper;
    Regrouper& regrouper;
    Dependencies& dependencies;
    FolderInference& inference;
    LimitCheck& limits;
    EventCounters& counters;
    GroupWriters& group_writers;
    Processes& processes;
    NodeEvents& events;
  };

  explicit NameOps(const Deps& deps) : deps_(deps) {}

  // Null for an absent name.
  [[nodiscard]] Result<Link*> lookup(Place place) const;

  // Makes a directory, symlink, special file, or empty file that nobody opens.
  Result<NodeRef> make(Place place, const NewNode& what, const Caller& caller);
  // `make` in steps, between which a file can be opened. Only the first can fail.
  Result<> check_new(Place place, mode_t mode, const Caller& caller);
  NodeRef new_node(const Node& parent, const NewNode& what, const Caller& caller);
  Link& add(Place place, Node& node);
  // Tells those who care which process fills what.
  void note_maker(Node& node, pid_t process, pid_t thread);

  Result<> link(Node& node, Place place, const Caller& caller);
  // Removes a file or an empty directory.
  Result<> remove(Place place);
  // Gives the node that has moved.
  Result<NodeRef> rename(Place from, Place to, Rename how, const Caller& caller);

  // Counts as reading or following it.
  Result<> use_symlink(Node& node);

  // An open directory is in use, and so is its entry.
  Result<> open_directory(Node& node);
  void close_directory(Node& node);

 private:
  Result<> check_arrival(Node& node, const Link* leaving, Place place, Node* replaced);
  Result<> check_rename(const Link& source, Place to, const Link* target, Rename how);
  void drop(Link& link);
  void renamed(Link& link, const Node& former_parent, policy::PathHash former,
               const Caller& caller);
  void note_group_writer(Node& directory, pid_t process, pid_t thread);

  Deps deps_;
};

}  // namespace lrufs::cache
