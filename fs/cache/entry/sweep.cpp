#include "fs/cache/entry/sweep.h"

namespace lrufs::cache {
namespace {

const Sums& sums_of_root(const Item& item) {
  const Item* root = &item;
  while (root->container() != nullptr) root = above(*root);
  return as_container(*root)->sums();
}

bool is_in_entry(const Item& item) {
  return is_entry(item) || (item.container() != nullptr && entry_of(*above(item)) != nullptr);
}

}  // namespace

policy::Rank Sweep::Cursor::key() const {
  return {is_pinned ? policy::Tier::kKept : next.tier, next.use, next.tie};
}

Sweep::Sweep(const Node& top, std::uint64_t least_bytes)
    : top_(top.number), least_bytes_(least_bytes) {
  add(top, is_beneath_pin(top));
  if (!top.is_directory() || is_in_entry(top)) return;
  const Sums& sums = top.directory().sums();
  steps_left_ = 2 * std::uint64_t{sums.total.inodes};
  if (sums_of_root(top).linked_names > sums.linked_names) links_.enter(top);
}

Item* Sweep::step(const Tree& tree) {
  if (is_done()) return nullptr;
  if (!links_.is_done()) {
    look_for_linked_files(tree);
    return nullptr;
  }
  const Cursor cursor = cursors_.top();
  cursors_.pop();
  Node* node = tree.find(cursor.node);
  if (node == nullptr || !node->has_name() || is_evicted(*node)) return nullptr;
  if (!cursor.is_collection) return entry_of(*node);
  if (!is_in_entry(*node)) return advance(cursor, node->directory());
  // It has become a whole folder. The outermost one is met by its own cursor.
  return entry_of(*node) == node ? node : nullptr;
}

void Sweep::add(const Node& node, bool is_pinned) {
  if (!added_.insert(node.number).second) return;
  if (!node.is_directory() || is_in_entry(node)) {
    cursors_.push({node.number, false, is_pinned, node.rank()});
  } else if (const Item* first = node.directory().order().first()) {
    cursors_.push({node.number, true, is_pinned || node.facts->pinned, first->rank()});
  }
}

// A file that stands alone is also beneath its other names.
void Sweep::look_for_linked_files(const Tree& tree) {
  const auto visit = [&](const Link& link, std::monostate /*note*/) {
    Node& node = *link.node;
    if (node.is_directory()) return links_.enter(node);
    const Node* top = tree.find(top_);
    if (&link != node.links && top != nullptr && !is_within(node, *top) &&
        entry_of(node) == &node) {
      add(node, is_beneath_pin(node));
    }
  };
  links_.step(tree, visit, [](Node& /*directory*/, std::monostate /*note*/) {});
}

Item* Sweep::advance(Cursor cursor, const Directory& collection) {
  Item* item = collection.order().from(cursor.next);
  if (item == nullptr || steps_left_ == 0) return nullptr;
  if (item->rank() != cursor.next) {  // the one that was next has moved
    cursor.next = item->rank();
    cursors_.push(cursor);
    return nullptr;
  }
  if (const Item* next = collection.order().after(*item)) {
    cursor.next = next->rank();
    cursors_.push(cursor);
  }
  const bool is_wanted = least_bytes_ == 0 || share_of(*item).total.bytes >= least_bytes_;
  if (is_entry(*item)) {
    --steps_left_;
    return is_wanted && !added_.contains(item->number) ? item : nullptr;
  }
  if (is_wanted) add(*as_node(*item), cursor.is_pinned);
  return nullptr;
}

}  // namespace lrufs::cache
