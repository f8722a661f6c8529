#pragma once

#include <atomic>
#include <chrono>

#include "fs/cache/cache.h"
#include "fs/fuse/libfuse.h"
#include "fs/fuse/notifier.h"
#include "fs/fuse/request_counts.h"

namespace lrufs::fuse {

// The request loop, which is the cache's thread.
//
// One thread reads the requests, in the kernel's order. With several, a release can fall behind a
// later request; a closed file then looks open, and the wrong entry leaves.
class Server {
 public:
  Server(fuse_session* session, cache::Cache& cache, Notifier& notifier, RequestCounts& counts);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // Serves, with the notifier beside it, until the mount is gone or `stop` is called.
  cache::Ending run();
  // Safe from any thread, and from a signal handler.
  void stop();

 private:
  using Clock = cache::EventLoop::Clock;

  // Serves some of the requests that are waiting. False if there was none.
  bool serve_waiting();
  bool serve_one();
  void end_iteration();
  void sleep(std::optional<Clock::time_point> deadline);

  fuse_session* session_;
  cache::Cache& cache_;
  Notifier& notifier_;
  RequestCounts& counts_;
  fuse_buf buffer_{};
  bool connected_ = true;
  std::atomic<bool> stopping_ = false;
};

}  // namespace lrufs::fuse
