#pragma once

#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "store/disk/backpressure.h"
#include "store/disk/watchdog.h"
#include "store/read/readers.h"
#include "store/store.h"
#include "store/write/log_writer.h"
#include "store/write/transaction.h"

namespace lrufs::store {

// Committed transactions, and the thread that writes them in order. Any thread may call it.
//
// A transaction stays here until the database can answer for it, so a read finds every change in
// one or the other. If a write fails they all stay, and reads are still right. The last few small
// ones stay longer, so that reading what was just written needs neither a lookup nor another
// thread.
class CommitQueue {
 public:
  // `written` runs on the queue's thread, after each transaction.
  CommitQueue(LogWriter& writer, Readers& readers, Backpressure& backpressure, Watchdog& watchdog,
              std::function<void(const Transaction&)> written);
  ~CommitQueue();

  // Nothing is written before this. With an error, nothing ever is.
  void start(const Result<>& ready);
  void push(std::unique_ptr<const Transaction> transaction);
  // Calls `done` once all that was pushed is safe from a loss of power.
  void sync(Store::SyncDone done);
  // Answers the syncs that are waiting with an error.
  void fail_syncs(const Error& error = {ENOSPC, "the store's disk is full"});
  // Has the chunks of a damaged range moved.
  void relocate(SequenceRange range);
  // Writes all that is left, if it was started, and stops the thread.
  Result<> close();

  // Visits what the queue holds of a file, oldest first. `visit` must not call the queue.
  void visit_changes(InodeNumber inode, absl::FunctionRef<void(const FileChange&)> visit) const;
  // Why nothing more is written.
  [[nodiscard]] std::optional<Error> failure() const;
  [[nodiscard]] std::uint64_t size_estimate() const { return size_estimate_; }

 private:
  using Transactions = std::deque<std::unique_ptr<const Transaction>>;

  struct Sync {
    std::uint64_t after;  // this many transactions
    Store::SyncDone done;
  };

  void run();
  void enter_failure(const Error& cause);
  // Each takes the lock held, and lets go of it while it works.
  Result<> step(std::unique_lock<std::mutex>& lock);
  Result<> write_next(std::unique_lock<std::mutex>& lock);
  Result<> answer_syncs(std::unique_lock<std::mutex>& lock);
  // Moves the first transaction to the recent ones. Gives those that no longer fit there.
  Transactions retire_first();

  LogWriter& writer_;
  Readers& readers_;
  Backpressure& backpressure_;
  Watchdog& watchdog_;
  const std::function<void(const Transaction&)> on_written_;
  std::atomic<std::uint64_t> size_estimate_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable work_came_;
  Transactions recent_;  // all that were written from some point on
  std::uint64_t recent_size_ = 0;
  Transactions transactions_;
  std::uint64_t written_ = 0;
  std::deque<Sync> syncs_;
  std::optional<std::uint64_t> sync_after_;  // the next sync serves all that had come by then
  std::optional<SequenceRange> to_relocate_;
  std::optional<Error> failure_;
  bool closing_ = false;

  std::thread thread_;
};

}  // namespace lrufs::store
