#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "store/disk/backpressure.h"

namespace lrufs::store {

// Reports the store as hung while work is under way and none has ended for 5 s. Any thread may call
// it. It never logs, as the log may be on the disk that hangs.
class Watchdog {
 public:
  // Lives as long as one piece of work does.
  class Work {
   public:
    explicit Work(Watchdog& watchdog) : watchdog_(watchdog) { watchdog_.begin(); }
    Work(const Work&) = delete;
    Work& operator=(const Work&) = delete;
    ~Work() { watchdog_.end(); }

   private:
    Watchdog& watchdog_;
  };

  explicit Watchdog(Backpressure& backpressure);

 private:
  void begin();
  void end();
  void run(const std::stop_token& stop);

  Backpressure& backpressure_;

  std::mutex mutex_;
  std::condition_variable_any work_began_;
  int under_way_ = 0;
  int ticks_ = 0;  // since work last ended
  bool asleep_ = false;

  std::jthread thread_;
};

}  // namespace lrufs::store
