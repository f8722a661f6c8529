#pragma once

#include <deque>

#include "fs/cache/api/calls.h"
#include "fs/cache/persist/metadata_writer.h"

namespace lrufs::cache {

// Holds changes back while the store is behind, and refuses those that it would never save.
// Changes of one kind keep their order.
class Admission {
 public:
  Admission(store::Store& store, EventLoop& loop, MetadataWriter& writer)
      : store_(store), writer_(writer), timer_(loop, [this] { resume(); }) {}

  // Whether a change can be made now.
  [[nodiscard]] bool is_open(store::Change change);
  // Calls `admitted` when it can, or with EIO. `bytes` is the memory that `admitted` holds.
  void wait(store::Change change, std::size_t bytes, Reply<> admitted);
  // The store may have more room.
  void resume();
  void cancel_all();

  // So many bytes wait that no further request should be read for now.
  [[nodiscard]] bool is_saturated() const { return bytes_ > kMostBytes; }

 private:
  static constexpr std::size_t kMostBytes = 32U << 20U;

  struct Waiter {
    Reply<> admitted;
    std::size_t bytes = 0;
  };

  std::deque<Waiter>& queue_of(store::Change change);
  void resume(store::Change change);
  void answer_first(store::Change change, const Result<>& result);

  store::Store& store_;
  MetadataWriter& writer_;
  std::deque<Waiter> contents_;
  std::deque<Waiter> metadata_;
  std::size_t bytes_ = 0;
  std::optional<EventLoop::Clock::time_point> hung_since_;
  EventLoop::Timer timer_;
};

}  // namespace lrufs::cache
