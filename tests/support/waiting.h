#pragma once

#include <semaphore.h>

#include <chrono>
#include <functional>
#include <thread>

// Ways to wait, each with a time limit.
namespace lrufs::test {

using Duration = std::chrono::milliseconds;

// Far longer than anything should take, even on a busy machine: running out of it means a hang.
inline constexpr Duration kPatience = std::chrono::seconds(60);

// Polls until `holds` does, and tells whether it did within the limit.
[[nodiscard]] bool eventually(const std::function<bool()>& holds, Duration limit = kPatience / 3);

// Orders steps between threads, and between processes forked after it was made.
class Gate {
 public:
  Gate();
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate();

  // Lets one wait() through, now or later.
  void open();
  // Tells whether the gate opened within the limit.
  bool wait(Duration limit = kPatience);

 private:
  sem_t* semaphore_;
};

// Calls `rescue` from another thread if it is still alive after `limit`. Aborts the test program
// if even that does not get the test to its end.
class Watchdog {
 public:
  Watchdog(Duration limit, std::function<void()> rescue);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

 private:
  Gate done_;
  std::thread thread_;
};

}  // namespace lrufs::test
