#include "fs/cache/entry/dependencies.h"

#include <algorithm>
#include <ranges>

#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

// Far more than a tool has in flight, or takes, between writing a value and writing its pointer.
constexpr std::size_t kRecentPointees = 256;
constexpr std::uint64_t kRecentPointeeMs = 10'000;
// The paths of some 100,000 of uv's wheels. Further symlinks are not tethered.
constexpr std::size_t kMostTetherBytes = 8U << 20U;

}  // namespace

void Dependencies::tether(Node& symlink) {
  std::optional<std::string> path = path_pointed_at(symlink);
  if (!path || tether_bytes_ >= kMostTetherBytes) return;
  tether_bytes_ += path->size();
  const InodeNumber entry = entries_[symlink.number] = rule_entry_of(symlink)->number;
  lists_[entry].tethers[symlink.number] = tethers_.emplace(std::move(*path), &symlink);
}

void Dependencies::untether(const Node& symlink) {
  const auto entry = entries_.extract(symlink.number);
  if (!entry) return;
  const auto list = lists_.find(entry.mapped());
  const Tethers::iterator tether = list->second.tethers.extract(symlink.number).mapped();
  tether_bytes_ -= tether->first.size();
  tethers_.erase(tether);
  if (list->second.tethers.empty()) lists_.erase(list);
}

void Dependencies::seen(Node& node) {
  if (node.links != nullptr) note_pointee(*node.links, /*is_unused=*/true);
}

void Dependencies::used(Node& node) {
  use_targets(node);
  if (node.links != nullptr) note_pointee(*node.links, /*is_unused=*/false);
}

void Dependencies::arrived(const Link& link) {
  if (!link.has(Link::kDependent)) return;
  use_targets(*link.node);
  note_pointee(link, /*is_unused=*/false);
  // The kernel may have cached them under its former name.
  if (link.node->is_file()) kernel_.invalidate_attributes(link.node->number);
  const auto rule = verdict_on(link).pointer;
  if (!rule) return;
  auto& recent = recent_pointees_[*rule];
  while (!recent.empty() && is_older(recent.front().when, kRecentPointeeMs)) recent.pop_front();
  for (Sighting& sighting : recent) {
    sighting.is_unused = false;
    if (!sighting.pointee->is_unnamed_file()) order_.use(*sighting.pointee);
  }
}

bool Dependencies::is_awaited(const Item& entry) const {
  const auto awaits = [&](const Sighting& sighting) {
    return sighting.is_unused && sighting.pointee.get() == &entry &&
           !is_older(sighting.when, kRecentPointeeMs);
  };
  return std::ranges::any_of(recent_pointees_ | std::views::values, [&](const auto& recent) {
    return std::ranges::any_of(recent, awaits);
  });
}

void Dependencies::renew(Item& entry) {
  for (auto& [rule, recent] : recent_pointees_) {
    for (Sighting& sighting : recent) sighting.is_unused &= sighting.pointee.get() != &entry;
  }
  order_.use(entry);
}

Node* Dependencies::tether_to(const std::string& path) const {
  if (tethers_.empty()) return nullptr;
  const std::string prefix = path + '/';
  const auto found = tethers_.lower_bound(prefix);
  return found != tethers_.end() && found->first.starts_with(prefix) ? found->second : nullptr;
}

// A tool may read its note of a value, see with `stat` that the value is there, and open it only
// after it has written much else.
void Dependencies::use_targets(Node& node) {
  constexpr int kMostTargets = 4096;
  const Item* entry = lists_.empty() ? nullptr : rule_entry_of(node);
  const auto found = entry != nullptr ? lists_.find(entry->number) : lists_.end();
  if (found == lists_.end() || order_.last_use() < found->second.next_use) return;
  TetherList& list = found->second;
  int count = 0;
  for (const auto& [number, tether] : list.tethers) {
    if (++count > kMostTargets) break;
    Node* target = tree_.find(tether->first);
    if (target != nullptr && entry_of(*target) != nullptr) order_.use(*target);
  }
  // With n targets, once in n uses: they stay far from eviction, for O(1) a use.
  list.next_use = order_.last_use() + list.tethers.size();
}

void Dependencies::note_pointee(const Link& link, bool is_unused) {
  const auto rule = link.has(Link::kDependent) ? verdict_on(link).pointee : std::nullopt;
  if (!rule) return;
  auto& recent = recent_pointees_[*rule];
  std::erase_if(recent, [&](const Sighting& sighting) { return sighting.pointee == link.node; });
  recent.push_back({link.node, now(), is_unused});
  if (recent.size() > kRecentPointees) recent.pop_front();
}

policy::FileVerdict Dependencies::verdict_on(const Link& link) const {
  return rules_.file(link.parent->directory().role().scope, link.name());
}

// With a slash at its end, so that a prefix of it is a whole path. None if it is outside the mount.
std::optional<std::string> Dependencies::path_pointed_at(const Node& symlink) const {
  if (symlink.target() == nullptr) return std::nullopt;
  const std::filesystem::path mount_point = rules_.source().mount_point;
  const auto target = mount_point / path_of(*symlink.parent()) / *symlink.target();
  const auto inside = target.lexically_normal().lexically_relative(mount_point);
  if (inside.empty() || *inside.begin() == "..") return std::nullopt;
  return (inside / "").string();
}

}  // namespace lrufs::cache
