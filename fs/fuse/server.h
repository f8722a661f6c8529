#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "fs/cache/cache.h"
#include "fs/fuse/cores.h"
#include "fs/fuse/notifier.h"
#include "fs/fuse/request.h"
#include "fs/fuse/request_counts.h"
#include "fs/fuse/session.h"
#include "fs/fuse/turns.h"

namespace lrufs::fuse {

// The request loop, which is the cache's thread.
//
// One thread at a time reads the requests, in the kernel's order. With several, a release can fall
// behind a later request; a closed file then looks open, and the wrong entry leaves.
class Server {
 public:
  Server(const Session& session, Context& context, Notifier& notifier, RequestCounts& counts);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // Serves, with the notifier beside it. Gives true after `pause`, and false after `stop` or once
  // the mount is gone.
  bool run();
  // Both are safe from any thread, and from a signal handler.
  void stop();
  void pause();

  // Serves until the notifier has stopped.
  cache::Ending finish();
  // Ends all requests but those that another daemon can begin again, stops the notifier, and gives
  // the records of those. Gives none if that takes too long; `run` can then go on.
  std::optional<std::string> drain();
  // `run` begins with the requests in this state.
  void restore(std::string_view state);

 private:
  using Clock = cache::EventLoop::Clock;

  // Serves, does the work of the cache, and sleeps if there is none. False once `run` is to end.
  bool serve_round();
  // Serves some of the requests that are waiting. False if there was none.
  bool serve_waiting();
  bool serve_one();
  void process(const fuse_buf& request);
  // Runs the tasks and timers that are ready, and gives the time afterwards.
  Clock::time_point run_own_work();
  bool await_quiet();
  void end_iteration();
  void sleep(std::optional<Clock::time_point> deadline);

  const Session& session_;
  Context& context_;
  cache::Cache& cache_;
  Notifier& notifier_;
  RequestCounts& counts_;
  Cores cores_;
  std::optional<Turns> turns_;  // during `run`
  fuse_buf buffer_{};
  std::vector<std::string> put_off_;  // requests that were read and not begun
  bool is_draining_ = false;
  bool connected_ = true;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> pausing_ = false;
};

}  // namespace lrufs::fuse
