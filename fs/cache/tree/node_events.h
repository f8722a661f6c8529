#pragma once

#include <functional>

#include "policy/size_curve.h"

namespace lrufs::cache {

struct Link;
struct Node;

// What users do to files, for the parts that lie above those which see it.
struct NodeEvents {
  // A finished file has a new value, and nobody has it open for writing.
  std::function<void(Node&)> written = [](Node&) {};
  // A node has other permissions than before.
  std::function<void(Node&)> mode_changed = [](Node&) {};
  // A file has got this path, other than by being created open.
  std::function<void(const Link&)> named = [](const Link&) {};
  // It was by a rename, of the file or of a directory above, from the path with this hash.
  std::function<void(policy::PathHash, const Link&)> moved = [](policy::PathHash, const Link&) {};
  // This name is about to be removed, or renamed away.
  std::function<void(const Link&)> leaving = [](const Link&) {};
};

}  // namespace lrufs::cache
