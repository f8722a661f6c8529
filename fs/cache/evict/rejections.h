#pragma once

#include <spdlog/spdlog.h>

#include "fs/cache/evict/limit_check.h"
#include "fs/util/clock.h"

namespace lrufs::cache {

// Tells the log, the counters and the watchers of what the limits have refused.
class Rejections {
 public:
  Rejections(EventCounters& counters, RemovalHistory& history)
      : counters_(counters), history_(history) {}

  // `path` is that of `node`, or is in it.
  void report(const Node& node, std::string path, const Refusal& refusal) {
    spdlog::warn("rejected {}: {}", path.empty() ? "a removed file" : path, refusal.reason);
    counters_.rejected(node);
    if (path.empty()) return;
    const Removal removal{std::move(path), refusal.cause, now(), refusal.size};
    history_.watchers().tell(removal);
    history_.record(removal);
  }

 private:
  EventCounters& counters_;
  RemovalHistory& history_;
};

}  // namespace lrufs::cache
