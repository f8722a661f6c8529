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

void Notifier::forget_name(const cache::Node& parent, std::string_view name) {
  if (accepting_) gathered_.emplace_back(Name{id_of(parent), std::string(name)});
}

void Notifier::forget_attributes(const cache::Node& node) {
  if (accepting_) gathered_.emplace_back(Inode{id_of(node), -1});
}

void Notifier::forget_contents(const cache::Node& node) {
  if (accepting_) gathered_.emplace_back(Inode{id_of(node), 0});
}

void Notifier::after_notices(std::function<void()> done) {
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
  std::vector<Notice> batch;
  for (;;) {
    {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [this] { return !queue_.empty() || stopping_; });
      if (queue_.empty()) break;
      batch.swap(queue_);
    }
    for (const Notice& notice : batch) {
      send(notice);
      --unsent_;
    }
    batch.clear();
  }
  running_ = false;
}

// A notice fails if the kernel has forgotten its subject already, which is just as good.
void Notifier::send(const Notice& notice) {
  if (const auto* done = std::get_if<std::function<void()>>(&notice)) return (*done)();
  if (stopping_) return;
  if (const auto* name = std::get_if<Name>(&notice)) {
    fuse_lowlevel_notify_inval_entry(session_, name->parent, name->name.c_str(), name->name.size());
  } else if (const auto* inode = std::get_if<Inode>(&notice)) {
    fuse_lowlevel_notify_inval_inode(session_, inode->id, inode->from, 0);
  }
}

}  // namespace lrufs::fuse
