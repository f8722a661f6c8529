#include "fs/cache/evict/group_writers.h"

#include <algorithm>

#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

bool is_over_a_minute_ago(Timestamp when) {
  return is_older(when, 60'000);
}

}  // namespace

void Fillers::note(const Entry& group, pid_t process, pid_t thread) {
  constexpr std::size_t kMostFillers = 64;
  if (process == 0) return;
  expire();
  Worker& worker = workers_[process];
  worker.when = now();
  worker.has_threads |= thread != process;

  List& fillers = by_group_[group.anchor->number];
  auto* const same = std::ranges::find(fillers, process, &Filler::process);
  if (same != fillers.end()) {
    fillers.erase(same);
  } else {
    ++worker.groups_begun;
  }
  if (fillers.size() == kMostFillers) fillers.erase(fillers.begin());
  fillers.push_back({process, worker.when, worker.groups_begun});
}

void Fillers::group_left(const Entry& group) {
  const auto fillers = by_group_.extract(group.anchor->number);
  if (fillers.empty()) return;
  for (const Filler& filler : fillers.mapped()) {
    if (is_still_filling(filler)) bans_[path_of(*group.anchor)].push_back({filler.process, now()});
  }
}

bool Fillers::is_banned(pid_t process, const Node& parent, std::string_view name) {
  expire();
  const auto found = bans_.find(path_of(parent, name));
  return found != bans_.end() && std::ranges::any_of(found->second, [&](const Filler& filler) {
           return filler.process == process && !is_over_a_minute_ago(filler.when);
         });
}

bool Fillers::is_still_filling(const Filler& filler) const {
  constexpr std::uint64_t kGroupsAtOnce = 8;
  const auto worker = workers_.find(filler.process);
  if (worker == workers_.end() || is_over_a_minute_ago(filler.when)) return false;
  return worker->second.has_threads ||
         worker->second.groups_begun - filler.groups_begun < kGroupsAtOnce;
}

void Fillers::expire() {
  if (!is_over_a_minute_ago(expired_at_)) return;
  expired_at_ = now();
  const auto is_stale = [](const auto& item) {
    return is_over_a_minute_ago(item.second.back().when);
  };
  absl::erase_if(by_group_, is_stale);
  absl::erase_if(bans_, is_stale);
  absl::erase_if(workers_, [](const auto& item) { return is_over_a_minute_ago(item.second.when); });
}

}  // namespace lrufs::cache
