#pragma once

#include <absl/container/btree_map.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "fs/cache/api/calls.h"
#include "fs/cache/tree/directory.h"
#include "fs/cache/tree/dirty_nodes.h"
#include "fs/cache/tree/empty_directories.h"
#include "fs/cache/tree/folder_acls.h"
#include "fs/cache/tree/holes.h"
#include "fs/cache/tree/name_index.h"
#include "fs/cache/tree/node.h"
#include "fs/cache/tree/xattrs.h"
#include "fs/util/event_loop.h"
#include "store/store.h"

namespace lrufs::cache {

// Which names lead to which nodes, and how long a node and its contents last. It knows nothing of
// entries or limits.
class Tree {
 public:
  Tree(store::Store& store, DirtyNodes& dirty, EventLoop& loop);

  [[nodiscard]] Node& root() const { return *root_; }
  // Each gives null for what is absent. A path follows no symlink.
  [[nodiscard]] Node* find(InodeNumber number) const;
  [[nodiscard]] Node* find(std::string_view path) const;
  [[nodiscard]] Link* find(Place place) const { return names_.find(place.parent, place.name); }
  // For the classifier.
  [[nodiscard]] auto contents_of(const Node& directory) const {
    return [this, &directory](std::string_view name) {
      const bool is_empty = directory.directory().children.empty();
      const Link* link = is_empty ? nullptr : names_.find(directory, name);
      if (link == nullptr) return policy::NameType::kAbsent;
      return link->node->is_directory() ? policy::NameType::kDirectory : policy::NameType::kFile;
    };
  }
  [[nodiscard]] std::uint64_t last_cookie() const { return last_cookie_; }
  [[nodiscard]] const absl::btree_map<InodeNumber, NodeRef>& nodes() const { return nodes_; }
  EmptyDirectories& empty_directories() { return empty_; }
  Holes& holes() { return holes_; }
  FolderAcls& folder_acls() { return folder_acls_; }
  [[nodiscard]] const FolderAcls& folder_acls() const { return folder_acls_; }

  // Puts a symlink's target in memory or, if that would take too much of it, in the store.
  void set_target(Node& symlink, std::string_view target);
  // Replaces all of a node's extended attributes.
  void set_xattrs(Node& node, Xattrs all);
  // Gives the node a name as the store recorded it. False if the name is taken.
  bool restore(Place place, Node& node);
  void expect_names(std::size_t count) { names_.reserve(count); }
  // Lets a node without a name be found by its number, until it is collected.
  void index(Node& node);
  // These two let a listing go on that another daemon began.
  void skip_cookies(std::uint64_t last) { last_cookie_ = std::max(last_cookie_, last); }
  static void set_cookie(Link& link, std::uint64_t cookie);

  // These set the times of the directories that they change. A new name must be free.
  Link& add(Place place, Node& node);
  Link& move(Link& link, Place place);
  void exchange(Link& first, Link& second);
  // The caller must hold a reference to the node, if it needs it afterwards.
  void remove(Link& link);

  // Makes this name the node's first, or its last.
  void put_first(Link& link);
  void put_last(Link& link);

  // The kernel was given the node once more, or has given it back `count` times.
  void looked_up(Node& node);
  void forget(Node& node, std::uint64_t count);
  // Frees what nobody can reach any more of a node without a name: its contents, then the node.
  void collect(Node& node);

 private:
  void attach(Link::Owner link, Node& node);
  void enter(Link& link);
  void leave(Link& link);
  void touch(Node& directory);
  void free_contents(Node& node);
  void free_lingering();

  store::Store& store_;
  DirtyNodes& dirty_;
  NodeRef root_;
  absl::btree_map<InodeNumber, NodeRef> nodes_;
  NameIndex names_;
  EmptyDirectories empty_;
  Holes holes_;
  FolderAcls folder_acls_;
  std::uint64_t last_cookie_ = kDotDotCookie;
  std::size_t target_bytes_ = 0;  // in memory

  // Unlinked files with contents that the kernel still knows: of this second, and of the last.
  std::vector<NodeRef> unlinked_;
  std::vector<NodeRef> lingering_;
  std::uint64_t unlinked_bytes_ = 0;
  EventLoop::Timer linger_timer_;
};

}  // namespace lrufs::cache
