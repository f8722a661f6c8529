#include "fs/cache/evict/group_writers.h"

#include <algorithm>

#include "fs/cache/entry/recent_writes.h"
#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

// It bounds a ban's memory. At worst the same process is also refused a path that ends alike.
std::string end_of(const std::string& path) {
  constexpr std::size_t kLongest = 200;
  return path.substr(path.size() - std::min(path.size(), kLongest));
}

bool is_over_a_minute_ago(Timestamp when) {
  return is_older(when, 60'000);
}

}  // namespace

void GroupWriters::note(const Node& group, pid_t process, pid_t thread) {
  constexpr std::size_t kMostWriters = 64;
  if (process == 0) return;
  expire();
  Process& activity = processes_[process];
  activity.when = now();
  activity.has_threads |= thread != process;

  List& writers = by_group_[group.number];
  auto* const same = std::ranges::find(writers, process, &Writer::process);
  if (same != writers.end()) {
    writers.erase(same);
  } else {
    ++activity.groups_begun;
    if (listener) listener(group, process);
  }
  if (writers.size() == kMostWriters) writers.erase(writers.begin());
  writers.push_back({process, activity.when, activity.groups_begun});
}

void GroupWriters::evicted(const Node& group) {
  const auto writers = by_group_.extract(group.number);
  if (writers.empty()) return;
  for (const Writer& writer : writers.mapped()) {
    if (is_still_filling(writer)) ban(path_of(group), writer.process, now());
  }
}

void GroupWriters::ban(const std::string& path, pid_t process, Timestamp when) {
  bans_[end_of(path)].push_back({process, when});
}

void GroupWriters::each_writer(absl::FunctionRef<void(InodeNumber, pid_t)> visit) const {
  for (const auto& [group, writers] : by_group_) {
    for (const Writer& writer : writers) {
      if (is_still_filling(writer)) visit(group, writer.process);
    }
  }
}

void GroupWriters::each_ban(
    absl::FunctionRef<void(std::string_view, pid_t, Timestamp)> visit) const {
  for (const auto& [path, writers] : bans_) {
    for (const Writer& writer : writers) visit(path, writer.process, writer.when);
  }
}

bool GroupWriters::is_being_filled(const Item& group) const {
  const auto found = by_group_.find(group.number);
  return found != by_group_.end() && std::ranges::any_of(found->second, [&](const Writer& writer) {
           return is_still_filling(writer) && may_be_running(writer.process);
         });
}

bool GroupWriters::is_banned(pid_t process, const Node& parent, std::string_view name) {
  expire();
  const auto found = bans_.find(end_of(path_of(parent, name)));
  return found != bans_.end() && std::ranges::any_of(found->second, [&](const Writer& writer) {
           return writer.process == process && !is_over_a_minute_ago(writer.when);
         });
}

bool GroupWriters::is_still_filling(const Writer& writer) const {
  constexpr std::uint64_t kGroupsAtOnce = 8;
  const auto activity = processes_.find(writer.process);
  if (activity == processes_.end() || is_over_a_minute_ago(writer.when)) return false;
  return activity->second.has_threads ||
         activity->second.groups_begun - writer.groups_begun < kGroupsAtOnce;
}

void GroupWriters::expire() {
  if (!is_over_a_minute_ago(expired_at_)) return;
  expired_at_ = now();
  const auto is_stale = [](const auto& item) {
    return is_over_a_minute_ago(item.second.back().when);
  };
  absl::erase_if(by_group_, is_stale);
  absl::erase_if(bans_, is_stale);
  absl::erase_if(processes_,
                 [](const auto& item) { return is_over_a_minute_ago(item.second.when); });
}

}  // namespace lrufs::cache
