#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "store/remote/patience.h"
#include "store/util/error.h"

namespace lrufs::remote {

// The kinds of request, each of which a bucket's policy can deny.
enum class Action { kList, kRead, kWrite };

// The circuit breaker, and the record of what went wrong. Any thread may call it.
//
// After an outage only its own thread and `lrufs fetch` contact the server, so no file call pays
// for finding out whether it is back. The pause between probes doubles while outages keep coming.
class Health {
 public:
  using Probe = std::function<Result<>()>;

  // Probes at once. Until that fails, the server counts as up.
  Health(Probe probe, Clock::duration first_pause);
  ~Health();

  // False while the server is being left alone.
  [[nodiscard]] bool is_up() const;
  // Counts and logs a failure. `key` is what it concerned.
  void failed(Action action, std::string_view key, const Error& error);
  // Withdraws the warning that `action` is denied.
  void succeeded(Action action);

  // Tells of a lookup that took requests. Some slow ones in a row are an outage.
  void timed(Clock::time_point start, Clock::duration slow);

  // Gives whether the first probe has ended by the deadline.
  [[nodiscard]] bool await_first_probe(Clock::time_point deadline) const;
  // Waits out an outage. Gives false if `give_up` was called first.
  [[nodiscard]] bool await_up() const;
  // Waits for one pause, or until the last chance.
  void rest() const;
  // Cuts the present pause short, or the one after the probe that is under way.
  void hurry();
  // Hurries. If that probe fails, or there is a later outage, it gives up.
  void last_chance();
  // For good: it probes no more, and nobody waits for the server.
  void give_up();
  [[nodiscard]] bool has_given_up() const;

  [[nodiscard]] std::uint64_t errors() const;
  // One line; empty while all is well.
  [[nodiscard]] std::string warning() const;

 private:
  void watch();
  Result<> reach_server();
  // These need the lock.
  void cut_pause();
  void note_probe(const Result<>& outcome);
  void note_outage(const Error& error);

  const Probe probe_;
  const Clock::duration first_pause_;

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  std::optional<std::string> outage_;
  std::array<std::string, 3> denials_;  // by action
  std::uint64_t errors_ = 0;
  Clock::duration pause_{};
  Clock::time_point probe_at_;
  int slow_lookups_ = 0;
  Clock::time_point last_slow_end_;
  bool probed_ = false;
  bool hurried_ = false;  // since the last probe began
  bool on_last_chance_ = false;
  bool given_up_ = false;

  std::thread watcher_;
};

}  // namespace lrufs::remote
