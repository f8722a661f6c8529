#pragma once

#include <functional>

namespace lrufs::cache {

struct Link;
struct Node;

// What users do to files, for a part that comes later than those which see it: the shared tier.
struct NodeEvents {
  // A finished file has a new value, and nobody has it open for writing.
  std::function<void(Node&)> written = [](Node&) {};
  // A node has other permissions than before.
  std::function<void(Node&)> mode_changed = [](Node&) {};
  // A node has got this name, other than by being created open.
  std::function<void(const Link&)> named = [](const Link&) {};
  // This name is about to be removed, or renamed away.
  std::function<void(const Link&)> leaving = [](const Link&) {};
};

}  // namespace lrufs::cache
