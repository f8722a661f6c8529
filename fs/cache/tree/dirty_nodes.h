#pragma once

#include <deque>
#include <vector>

#include "fs/cache/tree/node.h"

namespace lrufs::cache {

// The nodes whose records in the store are out of date. The MetadataWriter empties these lists.
struct DirtyNodes {
  // Also if it has lost its last name.
  void note_change(Node& node) {
    if (node.change_pending) return;
    node.change_pending = true;
    changed.emplace_back(&node);
  }

  // Only its place in the order, or its access time, is out of date.
  void note_use(Node& node) {
    if (node.use_pending || node.change_pending) return;
    node.use_pending = true;
    used.emplace_back(&node);
  }

  std::vector<NodeRef> changed;
  std::deque<NodeRef> used;
};

}  // namespace lrufs::cache
