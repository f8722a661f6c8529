#include "fs/cache/directory.h"

#include <functional>

namespace lrufs::cache {

Children::~Children() {
  for (Link* link : by_name_) Link::Free()(link);
}

Link* Children::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : *found;
}

Link* Children::add(Node& parent, std::string_view name) {
  Link::Owner link = Link::make(parent, name, ++last_cookie_);
  if (!by_name_.insert(link.get()).second) return nullptr;
  by_cookie_.insert(by_cookie_.end(), link.get());
  return link.release();
}

Link::Owner Children::take(Link& link) {
  by_name_.erase(&link);
  by_cookie_.erase(&link);
  if (by_name_.empty()) by_name_.rehash(0);
  return Link::Owner(&link);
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
