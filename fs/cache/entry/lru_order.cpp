#include "fs/cache/entry/lru_order.h"

#include <algorithm>

#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

void set_use(Item& item, std::uint64_t use, Timestamp when) {
  if (Container* container = as_container(item)) {
    container->last_use = use;
  } else {
    item.use = use & Item::kLastUse;
  }
  item.used_at = when;
}

}  // namespace

// The kernel does not say by which name a file was opened, and a whole folder may consist of links
// to files that are at home elsewhere, as an environment does. So it is used along with them.
void LruOrder::use(Item& item) {
  constexpr int kMostOtherNames = 8;
  const Timestamp time = now();
  tiers_.before_use(item);
  take_use(item, ++last_use_, time);
  const Node* node = as_node(item);
  const Link* link = node != nullptr && node->links != nullptr ? node->links->next : nullptr;
  for (int count = 0; link != nullptr && count < kMostOtherNames; ++count, link = link->next) {
    if (!link->parent->directory().in_group) take_use(*link->parent, last_use_, time);
  }
  tiers_.after_use(item);
}

void LruOrder::refer_to(Node& node, pid_t thread) {
  tiers_.referenced(node, thread, last_use_);
  use(node);
}

void LruOrder::take_use(Item& item, std::uint64_t use, Timestamp when) {
  if (use <= last_use_of(item)) return;
  entries_.update(item, [&] { set_use(item, use, when); });
  dirty_.note_use(node_for(item));
}

void LruOrder::restore(Node& node, std::uint64_t use, Timestamp when) {
  set_use(node, use, when);
  node.on_probation = node.on_probation && tiers_.has_probation();
  last_use_ = std::max(last_use_, use);
}

Item* LruOrder::first_in(const Container& collection) {
  for (Item* item = collection.order.first(); item != nullptr;
       item = as_container(*item)->order.first()) {
    if (item->tier == policy::Tier::kKept) break;
    if (is_entry(*item)) return item;
  }
  return nullptr;
}

}  // namespace lrufs::cache
