#include "fs/cache/entry/dependencies.h"

#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

// Far more than a tool has in flight, or takes, between writing a value and writing its pointer.
constexpr std::size_t kRecentPointees = 256;
constexpr std::uint64_t kRecentPointeeMs = 10'000;

}  // namespace

void Ties::assign(Node& node, const Roles& roles) {
  if (node.tied) untie(node);
  Tie tie{roles};
  if (roles.tether && node.is_symlink()) {
    if (auto path = path_pointed_at(node)) tie.tether = tethers_.emplace(std::move(*path), &node);
  }
  if (tie.tether) {
    tie.entry = node.entry;
    moorings_[tie.entry].tethers.emplace(node.number, *tie.tether);
  }
  node.tied = roles.pointer || roles.pointee || tie.tether;
  if (node.tied) ties_.emplace(&node, tie);
}

void Ties::untie(const Node& node) {
  const Tie tie = ties_.extract(&node).mapped();
  if (!tie.tether) return;
  tethers_.erase(*tie.tether);
  const auto mooring = moorings_.find(tie.entry);
  mooring->second.tethers.erase(node.number);
  if (mooring->second.tethers.empty()) moorings_.erase(mooring);
}

// A tool may read its note of a value, see with `stat` that the value is there, and open it only
// after it has written much else.
void Ties::use_targets(const Entry& entry) {
  const auto found = moorings_.find(&entry);
  if (found == moorings_.end() || ledger_.last_use() < found->second.next_pull) return;
  Mooring& mooring = found->second;
  for (const auto& [number, tether] : mooring.tethers) {
    const Node* target = tree_.find(tether->first);
    if (target != nullptr && target->entry != nullptr) ledger_.use(*target->entry);
  }
  // With n targets, once in n uses: they stay near the end of the line, for O(1) a use.
  mooring.next_pull = ledger_.last_use() + mooring.tethers.size();
}

void Ties::seen(Node& node) {
  if (!node.tied) return;
  const auto rule = ties_.at(&node).roles.pointee;
  if (!rule) return;
  auto& recent = recent_pointees_[*rule];
  std::erase_if(recent, [&](const Sighting& sighting) { return sighting.pointee == &node; });
  recent.push_back({&node, now()});
  if (recent.size() > kRecentPointees) recent.pop_front();
}

void Ties::used(Node& node) {
  if (!moorings_.empty() && node.entry != nullptr) use_targets(*node.entry);
  seen(node);
}

void Ties::arrived(Node& node) {
  if (!node.tied) return;
  used(node);
  if (watches(node)) kernel_.forget_attributes(node);  // cached under its former name
  const auto rule = ties_.at(&node).roles.pointer;
  if (!rule) return;
  auto& recent = recent_pointees_[*rule];
  while (!recent.empty() && is_older(recent.front().when, kRecentPointeeMs)) recent.pop_front();
  for (const Sighting& sighting : recent) {
    if (sighting.pointee->entry != nullptr) ledger_.use(*sighting.pointee->entry);
  }
}

void Ties::cut(const std::string& path, Cause cause) {
  if (tethers_.empty()) return;
  const std::string prefix = path + '/';
  for (auto at = tethers_.lower_bound(prefix); at != tethers_.end(); ++at) {
    if (!at->first.starts_with(prefix)) break;
    Entry& entry = *at->second->entry;
    if (entry.standing == Entry::Standing::kInLine) ledger_.doom(entry, cause);
  }
}

// With a slash at its end, so that a prefix of it is a whole path. None if it is outside the mount.
std::optional<std::string> Ties::path_pointed_at(const Node& symlink) const {
  const auto target = mount_point_ / path_of(*symlink.links->parent) / symlink.target();
  const auto inside = target.lexically_normal().lexically_relative(mount_point_);
  if (inside.empty() || *inside.begin() == "..") return std::nullopt;
  return (inside / "").string();
}

}  // namespace lrufs::cache
