#pragma once

#include <functional>
#include <string_view>

namespace lrufs::cache {

struct Node;

// The kernel caches names, attributes and pages without a time limit. These notices tell it of
// changes that it did not make itself. They return at once, and reach it in order.
class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual void forget_name(const Node& parent, std::string_view name) = 0;
  virtual void forget_attributes(const Node& node) = 0;
  virtual void forget_contents(const Node& node) = 0;

  // Calls `done`, on any thread, once the notices so far have taken effect. A notice needs its
  // directory's lock, so only a request that holds no lock in the kernel may wait like this.
  virtual void after_notices(std::function<void()> done) = 0;
};

}  // namespace lrufs::cache
