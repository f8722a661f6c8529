#pragma once

#include <absl/container/flat_hash_map.h>

#include <boost/intrusive/list.hpp>
#include <functional>
#include <string_view>

#include "fs/cache/persist/metadata_writer.h"
#include "fs/cache/tree/directory.h"
#include "fs/cache/tree/node.h"
#include "store/store.h"

namespace lrufs::cache {

// Which names lead to which nodes, and how long a node and its contents last. It knows nothing of
// entries or limits.
class Tree {
 public:
  Tree(store::Store& store, Journal& journal, Loop& loop);
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  ~Tree();

  [[nodiscard]] Node& root() const { return *root_; }
  // Follows no symlink. Null if the path is absent.
  [[nodiscard]] Node* find(std::string_view path) const;
  // Visits all beneath a directory; a node with several names, once for each.
  static void walk(const Node& directory, const std::function<void(Node&)>& visit);

  // Gives the node a name as the store recorded it. The directory must be indexed afterwards.
  void restore(Node& parent, std::string_view name, Node& node);

  // These date the directories that they change, and tell the journal. A new name must be free.
  void add(Node& parent, std::string_view name, Node& node);
  void move(Link& link, Node& parent, std::string_view name);
  void exchange(Link& first, Link& second);
  // Gives the node, which may now be nameless.
  NodeRef remove(Link& link);

  // The kernel was given the node once more, or has given it back `count` times.
  static void looked_up(Node& node);
  void forget(Node& node, std::uint64_t count);
  // For a node without a name: keeps it while the kernel knows it, and collects its contents.
  void let_go(Node& node);
  // Frees the contents if nobody can read them any more.
  void collect(Node& node);

  // Directories that eviction emptied, longest unused first. Gaining a name takes one off the list.
  void mark_emptied(Node& directory, Timestamp when);
  void unmark_emptied(Node& directory);
  [[nodiscard]] std::size_t emptied_count() const { return emptied_.size(); }
  [[nodiscard]] Node& oldest_emptied() { return emptied_.front().node; }

 private:
  struct Nameless {
    NodeRef node;
    bool lingers = false;  // it had contents at the last sweep
  };

  void attach(Link& link, Node& node);
  void date(Node& directory);
  void sweep_nameless();

  store::Store& store_;
  Journal& journal_;
  NodeRef root_;
  absl::flat_hash_map<Node*, Nameless> nameless_;  // that the kernel still knows
  boost::intrusive::list<Directory> emptied_;
  std::uint64_t unswept_bytes_ = 0;
  Loop::Timer sweep_timer_;
};

}  // namespace lrufs::cache
