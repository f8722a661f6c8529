#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "fs/cache/tree/kernel_cache.h"
#include "fs/fuse/libfuse.h"

namespace lrufs::fuse {

// Sends notices to the kernel from a thread of its own. A notice waits for a lock that a caller may
// hold until its request is answered, so the thread that answers requests must never send one.
class Notifier : public cache::Kernel {
 public:
  Notifier() = default;
  Notifier(const Notifier&) = delete;
  Notifier& operator=(const Notifier&) = delete;
  ~Notifier() override;

  void start(fuse_session* session);
  // Later notices are dropped. Requests must be served until `has_stopped`.
  void stop();
  [[nodiscard]] bool has_stopped() const { return !running_; }
  void join();

  void forget_name(const cache::Node& parent, std::string_view name) override;
  void forget_attributes(const cache::Node& node) override;
  void forget_contents(const cache::Node& node) override;
  void after_notices(std::function<void()> done) override;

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
  using Notice = std::variant<Name, Inode, std::function<void()>>;

  void run();
  void send(const Notice& notice);

  // The request thread's.
  std::vector<Notice> gathered_;
  bool accepting_ = false;

  fuse_session* session_ = nullptr;
  std::atomic<std::size_t> unsent_ = 0;
  std::atomic<bool> running_ = false;
  std::atomic<bool> stopping_ = false;

  std::mutex mutex_;  // keeps a wake-up from being lost
  std::condition_variable wake_;
  std::vector<Notice> queue_;
  std::thread thread_;
};

}  // namespace lrufs::fuse
