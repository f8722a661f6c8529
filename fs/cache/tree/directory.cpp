#include "fs/cache/tree/directory.h"

#include <functional>

namespace lrufs::cache {

Children::~Children() {
  for_each([](Link& link) { Link::Free()(&link); });
}

Link* Children::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : *found;
}

// A directory's links and nodes lie all over memory, so they are asked for ahead of their turn.
void Children::for_each(absl::FunctionRef<void(Link&)> visit) const {
  constexpr int kLead = 8;
  auto link_ahead = begin();
  auto node_ahead = begin();
  auto current = begin();
  for (int step = 0; current != end(); ++step) {
    if (link_ahead != end()) __builtin_prefetch(*link_ahead++);
    if (step >= kLead && node_ahead != end()) {
      const Node* node = (*node_ahead++)->node.get();
      __builtin_prefetch(node);
      __builtin_prefetch(static_cast<const void*>(&node->folder));
    }
    if (step >= 2 * kLead || node_ahead == end()) visit(**current++);
  }
}

Link& Children::add(Node& parent, std::string_view name) {
  Link& link = append(parent, name);
  by_name_.insert(&link);
  return link;
}

Link::Owner Children::take(Link& link) {
  if (const auto at = by_name_.find(&link); at != by_name_.end() && *at == &link) {
    by_name_.erase(at);
  }
  by_cookie_.erase(&link);
  if (by_name_.empty()) by_name_.rehash(0);
  return Link::Owner(&link);
}

Link& Children::append(Node& parent, std::string_view name) {
  Link* link = Link::make(parent, name, ++last_cookie_).release();
  by_cookie_.insert(by_cookie_.end(), link);
  return *link;
}

std::vector<Link*> Children::index() {
  std::vector<Link*> repeated;
  by_name_.reserve(by_cookie_.size());
  for_each([&](Link& link) {
    if (!by_name_.insert(&link).second) repeated.push_back(&link);
  });
  return repeated;
}

// Not Abseil's hash, whose seed changes from run to run: the same work should give the same sample.
policy::PathHash hash_of(policy::PathHash directory, std::string_view name) {
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
  const std::uint64_t sum =
      (static_cast<std::uint64_t>(directory) * kOdd) + std::hash<std::string_view>()(name);
  const std::uint64_t mixed = (sum ^ (sum >> 32U)) * kOdd;
  return policy::PathHash{mixed ^ (mixed >> 29U)};
}

}  // namespace lrufs::cache
