#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "store/remote/keys.h"
#include "store/remote/patience.h"
#include "store/remote/settings.h"
#include "store/util/error.h"

namespace lrufs::remote {

// Keeps the keys current. A file is read again every few seconds. A `credential_process` runs on a
// thread of its own, before its keys expire. Any thread may call it.
class Credentials {
 public:
  // `renewed` is told when the process has given keys after a time without any. It must not call
  // this object. `settings` must outlive it.
  Credentials(const Settings& settings, std::function<void()> renewed);
  ~Credentials();

  // Waits only for the process's first run. Fails with EKEYREJECTED or ECANCELED.
  Result<Keys> get(Clock::time_point deadline);
  // The server has refused them, so the process should run again.
  void refused();
  // Ends all waiting, and the process. `renewed` is not called again.
  void cancel();

 private:
  Keys reread();
  void renew_until_cancelled();
  // These need the lock.
  [[nodiscard]] bool has_valid_keys() const { return !keys_.id.empty() && !keys_.have_expired(); }
  void note_run(const Result<Keys>& outcome);

  const Settings& settings_;
  const std::function<void()> renewed_;
  std::atomic<bool> cancelled_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  Keys keys_;
  Clock::time_point read_at_;
  std::optional<Error> failure_;  // of the last run
  bool has_run_ = false;
  WallClock::duration pause_{};       // grows while runs fail
  WallClock::time_point rest_until_;  // no run before it
  WallClock::time_point renew_at_;

  std::thread renewer_;  // from the first `get` on
};

}  // namespace lrufs::remote
