#include "fs/cache/ties.h"

namespace lrufs::cache {

void Ties::assign(Node& node, const Roles& roles) {
  if (node.tied) {
    const auto former = ties_.extract(&node);
    if (former.mapped().tether) tethers_.erase(*former.mapped().tether);
  }
  Tie tie{roles};
  if (roles.tether && node.is_symlink()) {
    if (auto path = path_pointed_at(node)) tie.tether = tethers_.emplace(std::move(*path), &node);
  }
  node.tied = roles.pointer || roles.pointee || tie.tether;
  if (node.tied) ties_.emplace(&node, tie);
}

void Ties::used(Node& node) {
  // Far more than a tool has in flight between writing a value and writing its pointer.
  constexpr std::size_t kRecentPointees = 256;
  if (!node.tied) return;
  const auto rule = ties_.at(&node).roles.pointee;
  if (!rule) return;
  auto& recent = recent_pointees_[*rule];
  std::erase(recent, &node);
  recent.emplace_back(&node);
  if (recent.size() > kRecentPointees) recent.pop_front();
}

void Ties::arrived(Node& node) {
  if (!node.tied) return;
  used(node);
  const auto rule = ties_.at(&node).roles.pointer;
  if (!rule) return;
  for (const NodeRef& pointee : recent_pointees_[*rule]) {
    if (pointee->entry != nullptr) ledger_.use(*pointee->entry);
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
