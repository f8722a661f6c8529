#pragma once

#include <absl/container/flat_hash_map.h>
#include <sys/types.h>

#include <functional>
#include <vector>

#include "fs/util/event_loop.h"

namespace lrufs::cache {

// The threads that have had ESTALE. On that error the kernel walks the path again, but only once,
// so the open that follows must not get it too. A thread whose second try ends unseen, as when it
// is killed, is forgotten within two minutes.
class Retries {
 public:
  // `changed` hears whenever a thread joins or leaves `opening()`.
  Retries(EventLoop& loop, std::function<void(pid_t, bool joins)> changed);

  // Its open has had it, and so the next one is the second try.
  void add_open(pid_t thread);
  // Its walk along a path has had it, which may or may not have been for an open.
  void add_walk(pid_t thread);
  // Its open has ended, or has found the name absent.
  void remove(pid_t thread);

  [[nodiscard]] std::vector<pid_t> opening() const;
  [[nodiscard]] bool is_opening(pid_t thread) const;
  [[nodiscard]] bool may_be_second_try(pid_t thread) const { return tries_.contains(thread); }

 private:
  struct Try {
    bool is_open = false;
    EventLoop::Clock::time_point ends;
  };

  void add(pid_t thread, bool is_open);
  void forget_old();

  std::function<void(pid_t, bool)> changed_;
  absl::flat_hash_map<pid_t, Try> tries_;
  EventLoop::Timer timer_;
};

}  // namespace lrufs::cache
