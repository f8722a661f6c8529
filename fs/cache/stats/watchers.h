#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "fs/cache/api/stats.h"
#include "fs/cache/tree/access.h"

namespace lrufs::cache {

std::size_t memory_of(const Removal& removal);

// The removals that one watcher has yet to take. The cache's thread never waits for the watcher,
// nor wakes it.
class WatchQueue {
 public:
  WatchQueue(Access access, pid_t client, std::uint64_t lost)
      : access_(std::move(access)), client_(client), lost_(lost) {}

  [[nodiscard]] const Access& access() const { return access_; }
  [[nodiscard]] pid_t client() const { return client_; }
  void push(Removal removal);
  // Loses the oldest until the rest take no more than this.
  void trim(std::size_t most_bytes);
  // For any thread. Gives the oldest few.
  Removals take();

 private:
  const Access access_;
  const pid_t client_;

  std::mutex mutex_;  // guards the members below
  std::deque<Removal> removals_;
  std::size_t bytes_ = 0;
  std::uint64_t lost_;
};

// Those who run `lrufs watch`. Their queues share a fixed amount of memory.
class Watchers {
 public:
  // It is filled until the caller lets go of it.
  std::shared_ptr<WatchQueue> add(Access access, pid_t client);
  [[nodiscard]] bool empty() const { return queues_.empty(); }
  [[nodiscard]] std::size_t count() const;

  // A watcher of the last daemon misses nothing: its queue fills, and `add` gives it that one.
  void inherit(Access access, pid_t client, std::uint64_t lost);
  // Those that have not come a minute after this are forgotten.
  void start_waiting();
  // For the next daemon. It gets the number of lines that each will not get from this one.
  void each(const std::function<void(const WatchQueue&, std::uint64_t)>& visit);

  // Call once for each evicted entry and each rejected file. With a `node`, which must still have
  // its names, those who watch any of them are told.
  void tell(const Removal& removal, const Node* node = nullptr);

 private:
  using Clock = std::chrono::steady_clock;

  void trim();

  std::vector<std::weak_ptr<WatchQueue>> queues_;
  std::vector<std::shared_ptr<WatchQueue>> awaited_;  // those of them whose watcher has yet to come
  Clock::time_point awaited_until_ = Clock::time_point::max();
};

}  // namespace lrufs::cache
