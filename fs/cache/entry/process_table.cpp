#include "fs/cache/entry/process_table.h"

#include <algorithm>

#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

constexpr std::uint64_t kUnseenSpanMs = 1'800'000;
// For so long after it has added to a group, a process that lost it may not make it again.
constexpr std::uint64_t kAtWorkMs = 60'000;
// These bound the memory, to about 10 MiB.
constexpr std::size_t kMostVisits = 65536;
constexpr std::size_t kMostBans = 1024;  // of one process
constexpr std::size_t kMostLastWrites = 256;

// At worst the same process is also refused a path that ends alike.
std::string end_of(const std::string& path) {
  constexpr std::size_t kLongest = 200;
  return path.substr(path.size() - std::min(path.size(), kLongest));
}

// The inner ones count too, since the one around them may prove a collection.
bool may_be_entry_of_several(const Item& item) {
  const Directory* folder = as_directory(item);
  return folder != nullptr ? is_value(*folder) : item.is_stem();
}

}  // namespace

void ProcessTable::opened(Node& file, pid_t thread) {
  each_place_of(file,
                [&](Item& place) { hold_around(place, [&] { return processes_.of(thread); }); });
}

void ProcessTable::made(Node& node, Directory& folder, pid_t process, pid_t thread) {
  Item& place = folder_of(node) == &folder ? node : folder.item;
  Item* entry = entry_of(place);
  hold_around(place, [&] { return process; });
  if (entry != nullptr && notes_single_files_) note_write(*entry, enroll(process), thread);
  if (entry == nullptr || as_container(*entry) == nullptr) return;
  const pid_t id = enroll(process);
  Visit& latest = visit(*entry, id);
  Process& maker = running_.at(id);
  const bool is_first = std::exchange(latest.made_at, now()) == 0;
  maker.has_threads |= thread != process;
  latest.ordinal = maker.entries_begun += is_first ? 1 : 0;
  if (is_first && listener) listener(*entry, latest);
}

bool ProcessTable::fills(Directory& folder, pid_t process) {
  if (std::exchange(visit(folder.item, enroll(process)).fills, true)) return false;
  review_filler(folder.item);
  return true;
}

void ProcessTable::end_go(Directory& folder) {
  if (!folder.facts->has_filler) return;
  for (Visit& each : visited_.at(folder.item.number).visits) each.fills = each.was_spared = false;
  review_filler(folder.item);
}

void ProcessTable::renamed(const Directory& folder) {
  const auto found = visited_.find(folder.item.number);
  if (found == visited_.end()) return;
  for (Visit& each : found->second.visits) each.made_at = 0;
}

// A whole folder without a marker may be a shard of a flat cache, which is rightly made again.
void ProcessTable::evicting(Directory& folder) {
  if (!folder.role().is_group && !is_marked(folder)) return;
  for (const Visit& each : visits_to(folder.item)) {
    if (each.process > 0 && is_at_work(each) && !is_older(each.made_at, kAtWorkMs)) {
      ban(each.process, path_of(folder.node()), now());
    }
  }
}

void ProcessTable::forget(Item& item) {
  while (!visits_to(item).empty()) leave(item.number, visits_to(item).back().process);
}

// A caller is alive, so the system need not be asked if no other process is known.
void ProcessTable::poll(pid_t caller) {
  if (running_.size() == 1 && is_running(caller)) return;
  for (const pid_t process : processes_.take_exited()) note_exit(process);
  for (; !unseen_.empty() && is_older(unseen_.front().second, 2 * kUnseenSpanMs);
       unseen_.pop_front()) {
    note_exit(unseen_.front().first);
  }
}

bool ProcessTable::step() {
  if (exited_.empty()) return false;
  auto& [id, numbers] = exited_.front();
  leave(numbers.extract(numbers.begin()).value(), id);
  if (numbers.empty()) exited_.pop_front();
  return true;
}

std::span<const ProcessTable::Visit> ProcessTable::visits_to(const Item& item) const {
  const auto found = visited_.find(item.number);
  if (found == visited_.end()) return {};
  return {found->second.visits.data(), found->second.visits.size()};
}

void ProcessTable::spare(Item& item) {
  auto& visits = visited_.at(item.number).visits;
  for (Visit& each : visits) each.was_spared = each.fills;
  const bool has_one_holder = visits.size() == 1 && !is_being_filled(item);
  spared_.add(item, has_one_holder ? std::optional(visits.front().process) : std::nullopt);
}

bool ProcessTable::may_be_unfinished(const Item& entry) const {
  if (as_container(entry) != nullptr) {
    return std::ranges::any_of(visits_to(entry), [this](auto& each) { return is_at_work(each); });
  }
  return !is_older(entry.used_at(), policy::kQuietMs) &&
         std::ranges::count(last_writes_, entry.number, &LastWrite::file) > 0;
}

bool ProcessTable::has_written(pid_t thread) const {
  return std::ranges::count(last_writes_, thread, &LastWrite::thread) > 0;
}

bool ProcessTable::is_banned(pid_t process, Place place) const {
  const auto found = running_.find(process);
  if (found == running_.end() || found->second.bans.empty()) return false;
  const auto ban = found->second.bans.find(end_of(path_of(place.parent, place.name)));
  return ban != found->second.bans.end() && !is_older(ban->second, kAtWorkMs);
}

bool ProcessTable::is_in_group(pid_t process, gid_t group) {
  if (!enroll_if_running(process)) return true;
  auto& groups = running_.at(process).groups;
  if (!groups) groups = processes_.groups_of(process);
  return !groups || std::ranges::count(*groups, group) > 0;
}

void ProcessTable::restore(Item& item, const Visit& saved) {
  if (saved.process > 0 && !enroll_if_running(saved.process)) return;
  const pid_t id = enroll(saved.process);
  Visit& restored = visit(item, id);
  restored.fills |= saved.fills;
  restored.made_at = std::max(restored.made_at, saved.made_at);
  review_filler(item);
}

void ProcessTable::ban(pid_t process, const std::string& path, Timestamp when) {
  if (!enroll_if_running(process)) return;
  auto& bans = running_.at(process).bans;
  if (bans.size() == kMostBans) {
    bans.erase(std::ranges::min_element(bans, {}, [](const auto& ban) { return ban.second; }));
  }
  bans[end_of(path)] = when;
}

// The next daemon counts entries afresh, so it hears only of the work that still goes on.
void ProcessTable::each_visit(absl::FunctionRef<void(Item&, const Visit&)> take) const {
  for (const auto& [number, visited] : visited_) {
    for (Visit each : visited.visits) {
      if (!is_at_work(each) || is_older(each.made_at, kAtWorkMs)) each.made_at = 0;
      take(*visited.item, each);
    }
  }
}

void ProcessTable::each_ban(
    absl::FunctionRef<void(pid_t, std::string_view, Timestamp)> take) const {
  for (const auto& [id, process] : running_) {
    for (const auto& [path, when] : process.bans) take(id, path, when);
  }
}

pid_t ProcessTable::enroll(pid_t process) {
  if (process > 0 && enroll_if_running(process)) return process;
  if (unseen_.empty() || is_older(unseen_.back().second, kUnseenSpanMs)) {
    unseen_.emplace_back(unseen_.empty() ? -1 : unseen_.back().first - 1, now());
    running_.try_emplace(unseen_.back().first);
  }
  return unseen_.back().first;
}

bool ProcessTable::enroll_if_running(pid_t process) {
  if (!is_running(process) && processes_.watch(process)) running_.try_emplace(process);
  return is_running(process);
}

// Finding a thread's process is not free, and most hits do without.
void ProcessTable::hold_around(Item& item, absl::FunctionRef<pid_t()> process) {
  std::optional<pid_t> id;
  std::optional<int> depth;
  for (Item* at = &item; at != nullptr; at = above(*at)) {
    if (const Directory* folder = as_directory(*at)) {
      depth = depth ? *depth - 1 : depth_of(*folder);
      if (*depth > kDeepestFollowed && !folder->role().is_group) continue;
    }
    if (!may_be_entry_of_several(*at)) continue;
    if (!id) id = enroll(process());
    visit(*at, *id);
  }
}

// When the table is full, the process with the most visits loses one.
ProcessTable::Visit& ProcessTable::visit(Item& item, pid_t id) {
  if (const auto found = visited_.find(item.number); found != visited_.end()) {
    auto* const same = std::ranges::find(found->second.visits, id, &Visit::process);
    if (same != found->second.visits.end()) return *same;
  }
  if (visit_count_ >= kMostVisits && !step()) {
    const auto& [busiest, process] = *std::ranges::max_element(
        running_, {}, [](const auto& each) { return each.second.visited.size(); });
    leave(*process.visited.begin(), busiest);
  }
  ++visit_count_;
  running_.at(id).visited.insert(item.number);
  spared_.recall(item);
  Visited& visited = visited_[item.number];
  visited.item = &item;
  Visit& added = visited.visits.emplace_back(Visit{id});
  if (listener) listener(item, added);
  return added;
}

void ProcessTable::leave(InodeNumber number, pid_t id) {
  if (is_running(id)) running_.at(id).visited.erase(number);
  const auto found = visited_.find(number);
  if (found == visited_.end()) return;
  auto& [item, visits] = found->second;
  auto* const same = std::ranges::find(visits, id, &Visit::process);
  if (same == visits.end()) return;
  visits.erase(same);
  --visit_count_;
  review_filler(*item);
  if (visits.empty()) visited_.erase(found);
}

void ProcessTable::note_exit(pid_t id) {
  auto ended = running_.extract(id);
  if (ended && !ended.mapped().visited.empty()) {
    exited_.emplace_back(id, std::move(ended.mapped().visited));
  }
  std::erase_if(last_writes_, [&](const LastWrite& write) { return write.process == id; });
}

void ProcessTable::note_write(const Item& entry, pid_t id, pid_t thread) {
  LastWrite write{thread, id};
  if (const auto last = std::ranges::find(last_writes_, thread, &LastWrite::thread);
      last != last_writes_.end()) {
    write.file = last->file;
    last_writes_.erase(last);
  }
  if (as_container(entry) == nullptr) write.file = entry.number;
  if (last_writes_.size() == kMostLastWrites) last_writes_.erase(last_writes_.begin());
  last_writes_.push_back(write);
}

// Whom it was spared for may have changed too.
void ProcessTable::review_filler(Item& item) {
  spared_.recall(item);
  Directory* folder = as_directory(item);
  const bool has_filler = std::ranges::any_of(visits_to(item), &Visit::fills);
  if (folder == nullptr || folder->facts->has_filler == has_filler) return;
  entries_.edit(*folder, [&](FolderFacts& facts) { facts.has_filler = has_filler; });
}

bool ProcessTable::is_at_work(const Visit& visit) const {
  constexpr std::uint32_t kEntriesAtOnce = 8;
  const auto found = running_.find(visit.process);
  if (found == running_.end() || visit.made_at == 0) return false;
  return found->second.entries_begun - visit.ordinal < kEntriesAtOnce ||
         (found->second.has_threads && !is_older(visit.made_at, kAtWorkMs));
}

}  // namespace lrufs::cache
