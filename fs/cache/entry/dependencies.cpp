#include "fs/cache/entry/dependencies.h"

#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

// Far more than a tool has in flight, or takes, between writing a value and writing its pointer.
constexpr std::size_t kRecentPointees = 256;
constexpr std::uint64_t kRecentPointeeMs = 10'000;
// The paths of some 100,000 of uv's wheels. Further symlinks are not tethered.
constexpr std::size_t kMostTetherBytes = 8U << 20U;

}  // namespace

void Dependencies::assign(Node& node, Roles roles) {
  if (const Roles former = unassign(node); node.link_count > 1) {
    if (!roles.pointer) roles.pointer = former.pointer;
    if (!roles.pointee) roles.pointee = former.pointee;
    roles.tether |= former.tether;
  }
  Dependency dependency{roles};
  if (roles.tether && node.target() != nullptr) {
    if (auto path = path_pointed_at(node); path && tether_bytes_ < kMostTetherBytes) {
      tether_bytes_ += path->size();
      dependency.tether = tethers_.emplace(std::move(*path), &node);
      dependency.entry = rule_entry_of(node)->number;
      lists_[dependency.entry].tethers.emplace(node.number, *dependency.tether);
    }
  }
  node.has_dependency = roles.pointer || roles.pointee || dependency.tether;
  if (node.has_dependency) dependencies_.emplace(node.number, dependency);
}

Roles Dependencies::unassign(Node& node) {
  if (!node.has_dependency) return {};
  node.has_dependency = false;
  const Dependency dependency = dependencies_.extract(node.number).mapped();
  if (dependency.tether) {
    tether_bytes_ -= (*dependency.tether)->first.size();
    tethers_.erase(*dependency.tether);
    const auto list = lists_.find(dependency.entry);
    list->second.tethers.erase(node.number);
    if (list->second.tethers.empty()) lists_.erase(list);
  }
  return dependency.roles;
}

// A tool may read its note of a value, see with `stat` that the value is there, and open it only
// after it has written much else.
void Dependencies::use_targets(const Item& entry) {
  constexpr int kMostTargets = 4096;
  const auto found = lists_.find(entry.number);
  if (found == lists_.end() || order_.last_use() < found->second.next_use) return;
  DependencyList& list = found->second;
  int count = 0;
  for (const auto& [number, tether] : list.tethers) {
    if (++count > kMostTargets) break;
    Node* target = tree_.find(tether->first);
    if (target != nullptr && entry_of(*target) != nullptr) order_.use(*target);
  }
  // With n targets, once in n uses: they stay far from eviction, for O(1) a use.
  list.next_use = order_.last_use() + list.tethers.size();
}

void Dependencies::seen(Node& node) {
  if (!node.has_dependency) return;
  const auto rule = dependencies_.at(node.number).roles.pointee;
  if (!rule) return;
  auto& recent = recent_pointees_[*rule];
  std::erase_if(recent, [&](const Sighting& sighting) { return sighting.pointee == &node; });
  recent.push_back({&node, now()});
  if (recent.size() > kRecentPointees) recent.pop_front();
}

void Dependencies::used(Node& node) {
  if (const Item* entry = lists_.empty() ? nullptr : rule_entry_of(node)) use_targets(*entry);
  seen(node);
}

void Dependencies::arrived(Node& node) {
  if (!node.has_dependency) return;
  used(node);
  if (watches(node)) kernel_.invalidate_attributes(node.number);  // cached under its former name
  const auto rule = dependencies_.at(node.number).roles.pointer;
  if (!rule) return;
  auto& recent = recent_pointees_[*rule];
  while (!recent.empty() && is_older(recent.front().when, kRecentPointeeMs)) recent.pop_front();
  for (const Sighting& sighting : recent) {
    if (sighting.pointee->has_name()) order_.use(*sighting.pointee);
  }
}

bool Dependencies::has_tether_to(const std::string& path) const {
  return tether_to(path) != nullptr;
}

Node* Dependencies::take_tether_to(const std::string& path) {
  Node* symlink = tether_to(path);
  if (symlink != nullptr) unassign(*symlink);
  return symlink;
}

Node* Dependencies::tether_to(const std::string& path) const {
  if (tethers_.empty()) return nullptr;
  const std::string prefix = path + '/';
  const auto found = tethers_.lower_bound(prefix);
  return found != tethers_.end() && found->first.starts_with(prefix) ? found->second : nullptr;
}

// With a slash at its end, so that a prefix of it is a whole path. None if it is outside the mount.
std::optional<std::string> Dependencies::path_pointed_at(const Node& symlink) const {
  const auto target = mount_point_ / path_of(*symlink.parent()) / *symlink.target();
  const auto inside = target.lexically_normal().lexically_relative(mount_point_);
  if (inside.empty() || *inside.begin() == "..") return std::nullopt;
  return (inside / "").string();
}

}  // namespace lrufs::cache
