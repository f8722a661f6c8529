#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace lrufs::remote {

// Starts a thread that takes no signals. They are for the daemon's own threads, and a broken
// connection must not raise SIGPIPE.
std::thread quiet_thread(std::function<void()> body);

// Runs jobs in order of arrival, on threads that start when they are first needed. Each is started
// by another worker: one that `submit` started would inherit its caller's core and scheduling
// class.
class Workers {
 public:
  Workers(std::size_t most_threads, std::size_t most_waiting);
  ~Workers() { stop(); }

  // Runs the jobs that are left, and takes no more.
  void stop();

  // Never blocks. Gives false, and forgets the job, if too many wait.
  bool submit(std::function<void()> job);

 private:
  void add_thread();
  void work();

  const std::size_t most_threads_;
  const std::size_t most_waiting_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> waiting_;
  std::vector<std::thread> threads_;
  std::size_t idle_ = 0;
  bool stopping_ = false;
};

}  // namespace lrufs::remote
