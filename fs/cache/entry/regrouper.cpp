#include "fs/cache/entry/regrouper.h"

namespace lrufs::cache {

// The newest directory first, so that a small rename does not wait behind a large one.
bool Regrouper::step() {
  if (!is_busy()) return false;
  auto& [number, listed] = *deps_.stale.all().rbegin();
  Directory& folder = deps_.tree.find(number)->directory();
  Link* link = is_evicted(folder.node()) ? nullptr : folder.child_after(listed.cookie);
  StaleFolders::Review review = listed;
  if (link == nullptr) {
    deps_.order.take_use(folder.item, review.group_use, review.group_used_at);
    deps_.stale.remove(folder);
    return true;
  }
  listed.cookie = link->cookie();
  if (review.former_path) review.former_path = hash_of(*review.former_path, link->name());
  link->node->is_directory() ? visit_folder(*link, review) : visit_file(*link, review);
  return true;
}

void Regrouper::visit_folder(Link& link, StaleFolders::Review review) {
  if (review.has_new_role) return deps_.grouper.place_directory(link, review);
  deps_.stale.add(link.node->directory(), review);
}

// The files of a group that falls apart stand together in its place, and a new group ranks by its
// latest file. A relative symlink that has moved points elsewhere.
void Regrouper::visit_file(Link& link, const StaleFolders::Review& review) {
  Node& node = *link.node;
  if (is_evicted(node)) return;
  if (review.has_new_role || link.has(Link::kDependent)) deps_.grouper.place_file(link);
  if (&link == node.links && link.parent->directory().role().in_group) {
    deps_.order.take_use(*link.parent, node.use(), node.used_at());
  } else if (&link == node.links) {
    deps_.order.take_use(node, review.group_use, review.group_used_at);
  }
  if (!review.former_path) return;
  deps_.events.moved(*review.former_path, link);
  deps_.events.named(link);
}

}  // namespace lrufs::cache
