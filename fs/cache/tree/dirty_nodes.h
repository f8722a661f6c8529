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
    if (node.change_pending_) return;
    node.change_pending_ = true;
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
    if (node.use_pending_ || node.change_pending_) return;
    node.use_pending_ = true;
    used.emplace_back(&node);
  }

  static bool has_change(const Node& node) { return node.change_pending_; }
  // Each takes nodes off its list, and gives them to `write`.
  void take_changed(const auto& write) {
    for (const NodeRef& node : changed) {
      node->change_pending_ = false;
      write(*node);
    }
    changed.clear();
  }
  void take_first_used(const auto& write) {
    used.front()->use_pending_ = false;
    write(*used.front());
    used.pop_front();
  }

  std::vector<NodeRef> changed;
  std::deque<NodeRef> used;
  ChangeListener* listener = nullptr;
};

}  // namespace lrufs::cache
