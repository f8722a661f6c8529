#pragma once

#include <absl/container/flat_hash_set.h>
#include <sys/types.h>

#include <functional>
#include <utility>

namespace lrufs::cache {

// The threads that have had ESTALE. On that error the kernel walks the path again, but only once,
// so the open that follows must not get it too.
class Retries {
 public:
  using Threads = absl::flat_hash_set<pid_t>;

  // `changed` hears whenever a thread joins or leaves `opening()`.
  explicit Retries(std::function<void(pid_t, bool joins)> changed) : changed_(std::move(changed)) {}

  // Its open has had it, and so the next one is the second try.
  void add_open(pid_t thread) {
    if (opening_.insert(thread).second) changed_(thread, true);
  }
  // Its walk along a path has had it, which may or may not have been for an open.
  void add_walk(pid_t thread) { walking_.insert(thread); }
  // Its open has ended, or has found the name absent.
  void remove(pid_t thread) {
    if (!walking_.empty()) walking_.erase(thread);
    if (!opening_.empty() && opening_.erase(thread) != 0) changed_(thread, false);
  }

  [[nodiscard]] const Threads& opening() const { return opening_; }
  [[nodiscard]] bool may_be_second_try(pid_t thread) const {
    return opening_.contains(thread) || walking_.contains(thread);
  }

 private:
  std::function<void(pid_t, bool)> changed_;
  Threads opening_;
  Threads walking_;
};

}  // namespace lrufs::cache
