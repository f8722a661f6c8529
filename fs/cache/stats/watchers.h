#pragma once

#include <deque>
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
  explicit WatchQueue(Access access) : access_(std::move(access)) {}

  [[nodiscard]] const Access& access() const { return access_; }
  void push(Removal removal);
  // Loses the oldest until the rest take no more than this.
  void trim(std::size_t most_bytes);
  // For any thread. Gives the oldest few.
  Removals take();

 private:
  const Access access_;

  std::mutex mutex_;  // guards the members below
  std::deque<Removal> removals_;
  std::size_t bytes_ = 0;
  std::uint64_t lost_ = 0;
};

// Those who run `lrufs watch`. Their queues share a fixed amount of memory.
class Watchers {
 public:
  // It is filled until the caller lets go of it.
  std::shared_ptr<WatchQueue> add(Access access);
  [[nodiscard]] bool empty() const { return queues_.empty(); }
  [[nodiscard]] std::size_t count() const;

  // Call once for each evicted entry and each rejected file. With a `node`, which must still have
  // its names, those who watch any of them are told.
  void tell(const Removal& removal, const Node* node = nullptr);

 private:
  void trim();

  std::vector<std::weak_ptr<WatchQueue>> queues_;
};

}  // namespace lrufs::cache
