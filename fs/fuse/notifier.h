#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "fs/cache/api/kernel_cache.h"
#include "fs/fuse/libfuse.h"

namespace lrufs::fuse {

// Sends invalidations to the kernel from a thread of its own. One waits for a lock that a caller
// may hold until its request is answered, so the thread that answers requests must never send one.
class Notifier : public cache::KernelCache {
 public:
  Notifier() = default;
  Notifier(const Notifier&) = delete;
  Notifier& operator=(const Notifier&) = delete;
  ~Notifier() override;

  void start(fuse_session* session);
  // Later invalidations are dropped. Requests must be served until `has_stopped`.
  void stop();
  [[nodiscard]] bool has_stopped() const { return !running_; }
  void join();

  void invalidate_name(store::InodeNumber parent, std::string_view name) override;
  void invalidate_attributes(store::InodeNumber inode) override;
  void invalidate_contents(store::InodeNumber inode) override;
  void after_invalidations(std::function<void()> done) override;

  // Hands over what one request has caused, with a single wake-up.
  void submit();

 private:
  struct Name {
    fuse_ino_t parent = 0;
    std::string name;
  };
  struct Inode {
    fuse_ino_t id = 0;
    off_t from = 0;  // of the pages to drop; negative for none
  };
  using Invalidation = std::variant<Name, Inode, std::function<void()>>;

  void run();
  void send(const Invalidation& invalidation);

  // The request thread's.
  std::vector<Invalidation> gathered_;
  bool accepting_ = false;

  fuse_session* session_ = nullptr;
  std::atomic<std::size_t> unsent_ = 0;
  std::atomic<bool> running_ = false;
  std::atomic<bool> stopping_ = false;

  std::mutex mutex_;  // keeps a wake-up from being lost
  std::condition_variable wake_;
  std::vector<Invalidation> queue_;
  std::thread thread_;
};

}  // namespace lrufs::fuse
