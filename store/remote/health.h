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

// What a caller can be kept waiting for.
enum class Wait { kLookup, kDownload };
enum class Went { kWell, kBadly };

// The circuit breaker, and the record of what went wrong. Any thread may call it.
//
// One call that fails proves nothing, and only sets off a probe. It is an outage if that fails too,
// or if several callers in a row have waited in vain.
//
// In an outage only its own thread and `lrufs fetch` contact the server, so no file call pays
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

  // Tells of a wait that took requests, and has just ended.
  void waited(Wait wait, Clock::time_point start, Went went);

  // Gives whether the first probe has ended by the deadline.
  [[nodiscard]] bool await_first_probe(Clock::time_point deadline) const;
  // Waits out an outage, and the probe that would find one. Gives false if `give_up` was called
  // first.
  [[nodiscard]] bool await_up() const;
  // Waits until then, or until the last chance.
  void rest_until(Clock::time_point time) const;
  void rest() const { rest_until(Clock::now() + first_pause_); }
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
  // Of waits that went badly.
  struct Run {
    int length = 0;
    Clock::time_point end;
  };

  void watch();
  Result<> reach_server();
  // These need the lock.
  void cut_pause();
  void note_probe(const Result<>& outcome, bool began_in_outage);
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
  std::array<Run, 2> runs_;      // by wait
  std::optional<Error> latest_;  // that was the server's fault, unless a wait has gone well since
  bool probed_ = false;
  bool is_in_doubt_ = false;  // until the next probe has ended
  bool hurried_ = false;      // since the last probe began
  bool on_last_chance_ = false;
  bool given_up_ = false;

  std::thread watcher_;
};

}  // namespace lrufs::remote
