#include "fs/util/event_loop.h"

#include <sys/eventfd.h>

#include <future>
#include <memory>

namespace lrufs::cache {

EventLoop::EventLoop() : wake_fd_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

void EventLoop::post(Task task) {
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  tasks_.push_back(std::move(task));
  if (!has_tasks_.exchange(true)) wake();
}

Result<> EventLoop::await(const std::function<void(const Done&)>& start) {
  auto promise = std::make_shared<std::promise<Result<>>>();
  auto answer = promise->get_future();
  post([&start, promise = std::move(promise)] {
    start([promise](Result<> result) { promise->set_value(std::move(result)); });
  });
  try {
    return answer.get();
  } catch (const std::future_error&) {  // the loop has closed, and dropped the task
    return fail(ESHUTDOWN, "the cache is being unmounted");
  }
}

void EventLoop::wake() {
  ::eventfd_write(wake_fd_.get(), 1);
}

void EventLoop::woken() {
  eventfd_t count = 0;
  ::eventfd_read(wake_fd_.get(), &count);
}

void EventLoop::run_ready() {
  if (has_tasks()) {
    std::vector<Task> tasks;
    {
      const std::lock_guard lock(mutex_);
      tasks.swap(tasks_);
      has_tasks_ = false;
    }
    for (const Task& task : tasks) task();
  }
  if (timers_.empty()) return;
  // A timer that sets itself again waits for the next call, so that requests are served in between.
  const Clock::time_point start = Clock::now();
  while (!timers_.empty() && timers_.begin()->first < start) {
    Timer& timer = *timers_.begin()->second;
    timer.cancel();
    const Task action = timer.action_;
    action();
  }
}

std::optional<EventLoop::Clock::time_point> EventLoop::deadline() const {
  if (timers_.empty()) return std::nullopt;
  return timers_.begin()->first;
}

void EventLoop::close() {
  std::vector<Task> dropped;
  const std::lock_guard lock(mutex_);
  closed_ = true;
  dropped.swap(tasks_);
}

void EventLoop::Timer::set(Clock::duration delay) {
  if (!place_) place_ = loop_.timers_.emplace(Clock::now() + delay, this);
}

void EventLoop::Timer::cancel() {
  if (place_) loop_.timers_.erase(*place_);
  place_.reset();
}

}  // namespace lrufs::cache
