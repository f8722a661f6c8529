#include "fs/cache/fillers.h"

#include <algorithm>

#include "fs/cache/clock.h"

namespace lrufs::cache {
namespace {

constexpr Timestamp kMinute = 60 * kSecond;

}  // namespace

void Fillers::note(const Entry& group, pid_t process) {
  constexpr std::size_t kMostFillers = 64;
  if (process == 0) return;
  expire();
  List& fillers = by_group_[group.anchor->number];
  const auto same = std::ranges::find(fillers, process, &Filler::process);
  if (same != fillers.end()) fillers.erase(same);
  if (fillers.size() == kMostFillers) fillers.erase(fillers.begin());
  fillers.push_back({process, now()});
}

void Fillers::group_left(const Entry& group) {
  const auto fillers = by_group_.extract(group.anchor->number);
  if (fillers.empty()) return;
  const Timestamp time = now();
  for (const Filler& filler : fillers.mapped()) {
    if (time - filler.when < kMinute)
      bans_[path_of(*group.anchor)].push_back({filler.process, time});
  }
}

bool Fillers::is_banned(pid_t process, const Node& parent, std::string_view name) {
  expire();
  const auto found = bans_.find(path_of(parent, name));
  return found != bans_.end() && std::ranges::any_of(found->second, [&](const Filler& filler) {
           return filler.process == process && now() - filler.when < kMinute;
         });
}

void Fillers::expire() {
  const Timestamp time = now();
  if (time - expired_at_ < kMinute) return;
  expired_at_ = time;
  const auto is_stale = [&](const auto& item) { return time - item.second.back().when >= kMinute; };
  absl::erase_if(by_group_, is_stale);
  absl::erase_if(bans_, is_stale);
}

}  // namespace lrufs::cache
