#include "fs/fuse/notifier.h"

#include <pthread.h>

#include <iterator>

namespace lrufs::fuse {

Notifier::~Notifier() {
  stop();
  join();
}

void Notifier::join() {
  if (thread_.joinable()) thread_.join();
}

void Notifier::start(fuse_session* session) {
  session_ = session;
  accepting_ = running_ = true;
  thread_ = std::thread([this] { run(); });
}

void Notifier::stop() {
  submit();
  accepting_ = false;
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  wake_.notify_one();
}

void Notifier::invalidate_name(store::InodeNumber parent, std::string_view name) {
  if (accepting_) gathered_.emplace_back(Name{id_of(parent), std::string(name)});
}

void Notifier::invalidate_attributes(store::InodeNumber inode) {
  if (accepting_) gathered_.emplace_back(Inode{id_of(inode), -1});
}

void Notifier::invalidate_contents(store::InodeNumber inode) {
  if (accepting_) gathered_.emplace_back(Inode{id_of(inode), 0});
}

void Notifier::after_invalidations(std::function<void()> done) {
  if (!accepting_ || (gathered_.empty() && unsent_ == 0)) return done();
  gathered_.emplace_back(std::move(done));
}

void Notifier::submit() {
  if (gathered_.empty()) return;
  unsent_ += gathered_.size();
  {
    const std::lock_guard lock(mutex_);
    std::ranges::move(gathered_, std::back_inserter(queue_));
  }
  gathered_.clear();
  wake_.notify_one();
}

void Notifier::run() {
  ::pthread_setname_np(::pthread_self(), "lrufs-notify");
  std::vector<Invalidation> batch;
  for (;;) {
    {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [this] { return !queue_.empty() || stopping_; });
      if (queue_.empty()) break;
      batch.swap(queue_);
    }
    for (const Invalidation& invalidation : batch) {
      send(invalidation);
      --unsent_;
    }
    batch.clear();
  }
  running_ = false;
}

// An invalidation fails if the kernel has forgotten its subject already, which is just as good.
void Notifier::send(const Invalidation& invalidation) {
  if (const auto* done = std::get_if<std::function<void()>>(&invalidation)) return (*done)();
  if (stopping_) return;
  if (const auto* name = std::get_if<Name>(&invalidation)) {
    fuse_lowlevel_notify_inval_entry(session_, name->parent, name->name.c_str(), name->name.size());
  } else if (const auto* inode = std::get_if<Inode>(&invalidation)) {
    fuse_lowlevel_notify_inval_inode(session_, inode->id, inode->from, 0);
  }
}

}  // namespace lrufs::fuse
