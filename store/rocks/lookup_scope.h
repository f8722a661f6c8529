#pragma once

#include <optional>
#include <utility>

#include "store/rocks/database.h"

namespace lrufs::store {

// While one lives, the file system knows that its thread reads for a lookup, and not for a flush or
// a compaction.
class LookupScope {
 public:
  explicit LookupScope(Family family) : outer_(std::exchange(state(), family)) {}
  LookupScope(const LookupScope&) = delete;
  LookupScope& operator=(const LookupScope&) = delete;
  ~LookupScope() { state() = outer_; }

  // The family that this thread looks in, if any.
  static std::optional<Family> current() { return state(); }

 private:
  static std::optional<Family>& state() {
    thread_local std::optional<Family> family;
    return family;
  }

  std::optional<Family> outer_;
};

}  // namespace lrufs::store
