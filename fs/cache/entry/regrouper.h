#pragma once

#include "fs/cache/entry/grouper.h"
#include "fs/cache/tree/node_events.h"

namespace lrufs::cache {

// Goes through the names of stale folders, a step at a time. It goes on into a subfolder only if
// that has another role by now, or holds files that have moved.
class Regrouper {
 public:
  struct Deps {
    Tree& tree;
    StaleFolders& stale;
    LruOrder& order;
    Grouper& grouper;
    NodeEvents& events;
  };

  explicit Regrouper(const Deps& deps) : deps_(deps) {}

  [[nodiscard]] bool is_busy() const { return !deps_.stale.all().empty(); }
  // False if all is done.
  bool step();

 private:
  void visit_folder(Link& link, StaleFolders::Review review);
  void visit_file(Link& link, const StaleFolders::Review& review);

  Deps deps_;
};

}  // namespace lrufs::cache
