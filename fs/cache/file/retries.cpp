#include "fs/cache/file/retries.h"

#include <chrono>
#include <utility>

namespace lrufs::cache {
namespace {

constexpr std::chrono::minutes kLongestTry{1};

}  // namespace

Retries::Retries(EventLoop& loop, std::function<void(pid_t, bool joins)> changed)
    : changed_(std::move(changed)), timer_(loop, [this] { forget_old(); }) {}

void Retries::add_open(pid_t thread) {
  if (!is_opening(thread)) changed_(thread, true);
  add(thread, true);
}

// If its open has had it already, this was the second, and has ended the call. But the number 0
// stands for all threads that the daemon cannot see, so the open may be another's.
void Retries::add_walk(pid_t thread) {
  if (!is_opening(thread)) return add(thread, false);
  if (thread != 0) remove(thread);
}

void Retries::remove(pid_t thread) {
  if (tries_.empty()) return;
  if (is_opening(thread)) changed_(thread, false);
  tries_.erase(thread);
}

std::vector<pid_t> Retries::opening() const {
  std::vector<pid_t> threads;
  for (const auto& [thread, its_try] : tries_) {
    if (its_try.is_open) threads.push_back(thread);
  }
  return threads;
}

bool Retries::is_opening(pid_t thread) const {
  const auto found = tries_.find(thread);
  return found != tries_.end() && found->second.is_open;
}

void Retries::add(pid_t thread, bool is_open) {
  tries_[thread] = {is_open, EventLoop::Clock::now() + kLongestTry};
  timer_.set(kLongestTry);
}

void Retries::forget_old() {
  const auto now = EventLoop::Clock::now();
  const auto before = tries_;
  for (const auto& [thread, its_try] : before) {
    if (its_try.ends <= now) remove(thread);
  }
  if (!tries_.empty()) timer_.set(kLongestTry);
}

}  // namespace lrufs::cache
