#include "fs/cache/tree/directory.h"

#include <absl/container/inlined_vector.h>

#include <functional>

namespace lrufs::cache {

Directory::~Directory() {
  for (Link* link : children) Link::Free()(link);
}

Link* Directory::child_after(std::uint64_t cookie) const {
  const auto found = children.upper_bound(cookie);
  return found != children.end() ? *found : nullptr;
}

// Not Abseil's hash, whose seed changes from run to run: the same work should give the same sample.
policy::PathHash hash_of(policy::PathHash directory, std::string_view name) {
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
  const std::uint64_t sum =
      (static_cast<std::uint64_t>(directory) * kOdd) + std::hash<std::string_view>()(name);
  const std::uint64_t mixed = (sum ^ (sum >> 32U)) * kOdd;
  return policy::PathHash{mixed ^ (mixed >> 29U)};
}

policy::PathHash hash_of(Place place) {
  absl::InlinedVector<std::string_view, 16> names{place.name};
  for (const Link* link = place.parent.links; link != nullptr; link = link->parent->links) {
    names.push_back(link->name());
  }
  policy::PathHash hash{};
  for (; !names.empty(); names.pop_back()) hash = hash_of(hash, names.back());
  return hash;
}

}  // namespace lrufs::cache
