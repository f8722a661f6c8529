#include "fs/cache/stats/watchers.h"

#include <algorithm>

namespace lrufs::cache {

std::size_t memory_of(const Removal& removal) {
  return sizeof removal + removal.path.size() + removal.by.size();
}

void WatchQueue::push(Removal removal) {
  const std::scoped_lock lock(mutex_);
  bytes_ += memory_of(removal);
  removals_.push_back(std::move(removal));
}

void WatchQueue::trim(std::size_t most_bytes) {
  const std::scoped_lock lock(mutex_);
  for (; bytes_ > most_bytes; removals_.pop_front()) {
    bytes_ -= memory_of(removals_.front());
    ++lost_;
  }
}

Removals WatchQueue::take() {
  constexpr std::size_t kBatchBytes = 16U << 10U;
  const std::scoped_lock lock(mutex_);
  Removals taken{.lost = std::exchange(lost_, 0)};
  for (const std::size_t before = bytes_; !removals_.empty() && before - bytes_ < kBatchBytes;
       removals_.pop_front()) {
    bytes_ -= memory_of(removals_.front());
    taken.removals.push_back(std::move(removals_.front()));
  }
  return taken;
}

std::shared_ptr<WatchQueue> Watchers::add(Access access, pid_t client) {
  const auto awaited = std::ranges::find_if(awaited_, [&](const auto& queue) {
    return queue->client() == client && queue->access() == access;
  });
  if (awaited != awaited_.end()) {
    std::shared_ptr<WatchQueue> queue = std::move(*awaited);
    awaited_.erase(awaited);
    return queue;
  }
  auto queue = std::make_shared<WatchQueue>(std::move(access), client, 0);
  queues_.emplace_back(queue);
  trim();
  return queue;
}

std::size_t Watchers::count() const {
  return std::ranges::count(queues_, false, &std::weak_ptr<WatchQueue>::expired) - awaited_.size();
}

void Watchers::inherit(Access access, pid_t client, std::uint64_t lost) {
  queues_.emplace_back(
      awaited_.emplace_back(std::make_shared<WatchQueue>(std::move(access), client, lost)));
}

void Watchers::start_waiting() {
  awaited_until_ = Clock::now() + std::chrono::minutes(1);
}

void Watchers::each(const std::function<void(const WatchQueue&, std::uint64_t)>& visit) {
  trim();
  for (const auto& held : queues_) {
    const std::shared_ptr<WatchQueue> queue = held.lock();
    if (!queue) continue;
    const bool is_awaited = std::ranges::count(awaited_, queue) > 0;
    if (is_awaited) queue->trim(0);
    visit(*queue, is_awaited ? queue->take().lost : 0);
  }
}

void Watchers::tell(const Removal& removal, const Node* node) {
  for (const auto& held : queues_) {
    const std::shared_ptr<WatchQueue> queue = held.lock();
    if (!queue) continue;
    const Access& access = queue->access();
    std::optional<std::string> path;
    if (access.covers(removal.path)) {
      path = removal.path;
    } else if (node != nullptr && node->facts->names > 1) {
      path = access.name_of(*node);
    }
    if (!path) continue;
    Removal seen = removal;
    seen.path = std::move(*path);
    if (!access.may_learn(seen.by)) seen.by.clear();
    queue->push(std::move(seen));
  }
  trim();
}

void Watchers::trim() {
  constexpr std::size_t kMostBytes = 4U << 20U;
  if (!awaited_.empty() && Clock::now() > awaited_until_) awaited_.clear();
  std::erase_if(queues_, [](const auto& held) { return held.expired(); });
  for (const auto& held : queues_) {
    if (const auto queue = held.lock()) queue->trim(kMostBytes / queues_.size());
  }
}

}  // namespace lrufs::cache
