#pragma once

#include <sched.h>

#include <atomic>
#include <functional>
#include <thread>

#include "fs/fuse/turn_rules.h"
#include "fs/util/system_processes.h"
#include "store/util/descriptor.h"

namespace lrufs::fuse {

// Lets the request loop take turns with a lone caller on that caller's core. A request then costs
// two switches between threads, where an answer from another core has to wake the caller's.
//
// The kernel wakes a caller on an idle core, and a core that runs only SCHED_IDLE threads counts as
// idle. A plain user's thread cannot leave that class, and starves in it beside busy threads. So a
// second thread, the companion, runs the loop for a turn. The first thread touches nothing
// meanwhile. It only watches, and ends the turn when a millisecond passes without a request.
class Turns {
 public:
  using Clock = TurnRules::Clock;

  // `round` serves what is waiting, or sleeps until `wake` is called from another thread. It gives
  // false once the loop is to end. Call all methods on the thread that runs the loop.
  Turns(std::function<bool()> round, std::function<void()> wake);
  Turns(const Turns&) = delete;
  Turns& operator=(const Turns&) = delete;
  ~Turns();

  // Call before a request is answered.
  void note(const fuse_in_header& request);
  void note_sleep() { has_slept_ = true; }
  [[nodiscard]] bool is_taking() const { return rules_.is_in_turn(); }
  // The round should return soon.
  [[nodiscard]] bool should_end() const { return is_taking() && (is_ending_ || !rules_.goes_on()); }

  // Has the companion run rounds for as long as that pays, which may be not at all.
  void take_if_due();

 private:
  void accompany();
  void follow_caller();
  // Gives how long the companion took to give the loop back.
  Clock::duration watch();
  void free_companion();

  std::function<bool()> round_;
  std::function<void()> wake_;

  // These belong to the thread that has the loop.
  TurnRules rules_;
  cache::SystemProcesses processes_;
  bool has_slept_ = false;  // since the last request
  int sleeps_in_a_row_ = 0;

  std::atomic<std::uint64_t> requests_ = 0;
  std::atomic<int> core_ = -1;  // to which the companion is tied
  std::atomic<bool> is_ending_ = false;
  std::atomic<bool> is_closing_ = false;
  Descriptor offer_;   // an eventfd: the thread that reads it has the loop
  Descriptor return_;  // likewise, but only the first thread reads it
  std::thread companion_;
};

}  // namespace lrufs::fuse
