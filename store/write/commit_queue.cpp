#include "store/write/commit_queue.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <chrono>
#include <vector>

#include "store/disk/system_errors.h"

namespace lrufs::store {

CommitQueue::CommitQueue(LogWriter& writer, Readers& readers, Backpressure& backpressure,
                         Watchdog& watchdog, std::function<void(const Transaction&)> written)
    : writer_(writer),
      readers_(readers),
      backpressure_(backpressure),
      watchdog_(watchdog),
      on_written_(std::move(written)) {}

CommitQueue::~CommitQueue() {
  if (thread_.joinable()) std::ignore = close();
}

void CommitQueue::start(const Result<>& ready) {
  if (!ready) return enter_failure(ready.error());
  thread_ = std::thread([this] { run(); });
}

void CommitQueue::push(std::unique_ptr<const Transaction> transaction) {
  size_estimate_ += transaction->size_estimate();
  {
    const std::lock_guard lock(mutex_);
    transactions_.push_back(std::move(transaction));
  }
  work_came_.notify_one();
}

void CommitQueue::sync(Store::SyncDone done) {
  std::unique_lock lock(mutex_);
  if (const auto failure = failure_) {
    lock.unlock();
    return done(fail(*failure));
  }
  syncs_.push_back({written_ + transactions_.size(), std::move(done)});
  lock.unlock();
  work_came_.notify_one();
}

void CommitQueue::fail_syncs(const Error& error) {
  std::unique_lock lock(mutex_);
  const std::deque<Sync> failed = std::exchange(syncs_, {});
  lock.unlock();
  for (const Sync& sync : failed) sync.done(fail(error));
}

void CommitQueue::relocate(SequenceRange range) {
  {
    const std::lock_guard lock(mutex_);
    to_relocate_ = range;
  }
  work_came_.notify_one();
}

Result<> CommitQueue::close() {
  if (!thread_.joinable()) {
    fail_syncs({ECANCELED, "the store was closed before it started"});
    return failure_ ? fail(*failure_) : Result<>{};
  }
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  work_came_.notify_one();
  thread_.join();
  return failure_ ? fail(*failure_) : writer_.close();
}

void CommitQueue::visit_changes(InodeNumber inode,
                                absl::FunctionRef<void(const FileChange&)> visit) const {
  const std::lock_guard lock(mutex_);
  for (const Transactions* transactions : {&recent_, &transactions_}) {
    for (const auto& transaction : *transactions) {
      if (const FileChange* change = transaction->change_of(inode)) visit(*change);
    }
  }
}

std::optional<Error> CommitQueue::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void CommitQueue::run() {
  ::pthread_setname_np(::pthread_self(), "lrufs-commit");
  std::unique_lock lock(mutex_);
  Result<> outcome;
  while (outcome && !(closing_ && transactions_.empty() && syncs_.empty())) outcome = step(lock);
  lock.unlock();
  if (!outcome) enter_failure(outcome.error());
}

void CommitQueue::enter_failure(const Error& cause) {
  const Error failure{
      is_disk_full(cause.code) ? ENOSPC : EIO,
      "cannot write to the store: " + cause.message +
          (cause.code == kCorrupt ? "; unmount it and run `lrufs check --repair`" : "")};
  {
    const std::lock_guard lock(mutex_);
    failure_ = failure;
  }
  backpressure_.set(Backpressure::kFailed, true);
  fail_syncs(failure);
  spdlog::critical("{}; nothing more is saved until the cache is mounted again", failure.message);
}

Result<> CommitQueue::step(std::unique_lock<std::mutex>& lock) {
  if (!sync_after_ && !syncs_.empty()) sync_after_ = syncs_.back().after;
  if (sync_after_ && *sync_after_ <= written_) return answer_syncs(lock);

  Result<> outcome;
  const auto deadline = writer_.flush_deadline();
  if (const auto range = std::exchange(to_relocate_, std::nullopt)) {
    lock.unlock();
    const Watchdog::Work work(watchdog_);
    outcome = writer_.relocate(*range);
    on_written_({});
    lock.lock();
  } else if (!transactions_.empty()) {
    outcome = write_next(lock);
  } else if (!deadline) {
    work_came_.wait(lock);
  } else if (work_came_.wait_until(lock, *deadline) == std::cv_status::timeout) {
    lock.unlock();
    const Watchdog::Work work(watchdog_);
    outcome = writer_.flush();
    lock.lock();
  }
  return outcome;
}

Result<> CommitQueue::write_next(std::unique_lock<std::mutex>& lock) {
  const Watchdog::Work work(watchdog_);
  const Transaction& next = *transactions_.front();
  lock.unlock();
  readers_.wait_for_reads_before(next.number, [&](InodeNumber inode) {
    const FileChange* change = next.change_of(inode);
    return change != nullptr && change->changes_what_is_read();
  });
  auto outcome = writer_.write(next);
  lock.lock();
  if (!outcome) return outcome;

  Transactions old = retire_first();
  ++written_;
  lock.unlock();
  on_written_(next);
  const std::uint64_t size_estimate = next.size_estimate();
  old.clear();
  size_estimate_ -= size_estimate;
  backpressure_.announce();
  lock.lock();
  return {};
}

CommitQueue::Transactions CommitQueue::retire_first() {
  constexpr std::size_t kMostRecent = 32;  // every read looks in each
  constexpr std::uint64_t kMostRecentSize = 4 * kMiB;
  recent_size_ += transactions_.front()->size_estimate();
  recent_.push_back(std::move(transactions_.front()));
  transactions_.pop_front();

  Transactions old;
  while (recent_.size() > kMostRecent || recent_size_ > kMostRecentSize) {
    recent_size_ -= recent_.front()->size_estimate();
    old.push_back(std::move(recent_.front()));
    recent_.pop_front();
  }
  return old;
}

Result<> CommitQueue::answer_syncs(std::unique_lock<std::mutex>& lock) {
  const Watchdog::Work work(watchdog_);
  sync_after_.reset();
  lock.unlock();
  const auto synced = writer_.sync();
  lock.lock();
  if (synced == false && !syncs_.empty()) {
    // The discards that make room go first. If no room comes, `fail_syncs` does.
    if (transactions_.empty()) work_came_.wait_for(lock, std::chrono::milliseconds(20));
    sync_after_ = written_ + transactions_.size();
  }
  if (synced != true) return synced.map([](bool) {});

  std::vector<Store::SyncDone> safe;
  for (; !syncs_.empty() && syncs_.front().after <= written_; syncs_.pop_front()) {
    safe.push_back(std::move(syncs_.front().done));
  }
  lock.unlock();
  for (const auto& done : safe) done({});
  lock.lock();
  return {};
}

}  // namespace lrufs::store
