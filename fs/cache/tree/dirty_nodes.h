#pragma once

#include <deque>
#include <vector>

#include "fs/cache/tree/node.h"

namespace lrufs::cache {

// Hears of changes as they are made.
class ChangeListener {
 public:
  virtual ~ChangeListener() = default;
  // Once for each time that its record goes out of date.
  virtual void changed(const Node& node) = 0;
  virtual void edited(const Node& node) = 0;
  // The name now leads to `node`, which is null for none.
  virtual void named(const Link& link, const Node* node) = 0;
};

// The nodes whose records in the store are out of date. The MetadataWriter empties these lists.
struct DirtyNodes {
  // Also if it has lost its last name.
  void note_change(Node& node) {
    if (node.change_pending) return;
    node.change_pending = true;
    changed.emplace_back(&node);
    if (listener != nullptr) listener->changed(node);
  }

  // Its bytes have changed too.
  void note_edit(Node& node) {
    note_change(node);
    if (listener != nullptr) listener->edited(node);
  }

  void note_name(const Link& link, const Node* node) const {
    if (listener != nullptr) listener->named(link, node);
  }

  // Only its place in the order, or its access time, is out of date.
  void note_use(Node& node) {
    if (node.use_pending || node.change_pending) return;
    node.use_pending = true;
    used.emplace_back(&node);
  }

  std::vector<NodeRef> changed;
  std::deque<NodeRef> used;
  ChangeListener* listener = nullptr;
};

}  // namespace lrufs::cache
