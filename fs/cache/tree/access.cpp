#include "fs/cache/tree/access.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace lrufs::cache {
namespace {

std::string_view take_name(std::string_view& path) {
  const std::string_view name = path.substr(0, path.find('/'));
  path.remove_prefix(std::min(path.size(), name.size() + 1));
  return name;
}

bool is_at_or_beneath(std::string_view path, std::string_view folder) {
  return folder.empty() ||
         (path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/'));
}

}  // namespace

Access::Access(const Tree& tree, std::optional<User> user, std::string_view top)
    : tree_(&tree), user_(std::move(user)) {
  while (!top.empty()) {
    const std::string_view name = take_name(top);
    if (!name.empty() && name != ".") top_.append(top_.empty() ? "" : "/").append(name);
  }
}

bool Access::may_inspect() const {
  return owns_or_has(S_IROTH | S_IXOTH);
}

bool Access::may_clear() const {
  return owns_or_has(S_IRWXO);
}

bool Access::owns_or_has(mode_t wanted) const {
  if (!user_) return true;
  Node* last = &tree_->root();
  for (std::string_view rest = top_; !rest.empty();) {
    if (!permits(*last, S_IXOTH)) return false;
    const Link* link = tree_->find(Place{*last, take_name(rest)});
    if (link == nullptr || !link->node->is_directory()) break;
    last = link->node;
  }
  return permits(*last, wanted) || is_in_own_folder(*last);
}

bool Access::is_in_own_folder(const Node& folder) const {
  const Node* at = &folder;
  while (at != nullptr && at->metadata.uid != user_->uid) at = at->parent();
  return at != nullptr;
}

bool Access::may_learn(std::string_view path) const {
  return may_learn(path, tree_->last_cookie());
}

bool Access::may_learn(std::string_view path, std::uint64_t cookie) const {
  if (!user_) return true;
  Node* folder = &tree_->root();
  for (std::string_view rest = path; !rest.empty();) {
    const std::string_view name = take_name(rest);
    const bool was_given = is_at_or_beneath(top_, {path.begin(), name.end()});
    if (!permits(*folder, was_given ? S_IXOTH : S_IROTH | S_IXOTH)) return false;
    if (rest.empty()) break;
    const Link* link = tree_->find(Place{*folder, name});
    if (link == nullptr || link->cookie() > cookie || !link->node->is_directory()) {
      return is_at_or_beneath(top_, path);
    }
    folder = link->node;
  }
  return true;
}

bool Access::covers(std::string_view path) const {
  return (is_at_or_beneath(path, top_) || is_at_or_beneath(top_, path)) && may_learn(path);
}

std::optional<std::string> Access::name_of(const Node& node) const {
  int names_left = 64;  // a file may have very many
  for (const Link* link = node.links; link != nullptr && names_left-- > 0; link = link->next) {
    if (std::string path = path_of(*link->parent, link->name()); covers(path)) return path;
  }
  return std::nullopt;
}

bool Access::may_clear(const Item& entry) const {
  if (!user_) return true;
  if (entry.is_stem()) {
    const auto& files = as_container(entry)->order();
    Item* file = files.first();
    while (file != nullptr && may_clear(*file)) file = files.after(*file);
    return file == nullptr;
  }
  const Node& node = *as_node(entry);
  for (const Link* link = node.links; link != nullptr; link = link->next) {
    const std::string path = path_of(*link->parent, link->name());
    if (!is_at_or_beneath(path, top_) || !may_learn(path)) return false;
    if (is_in_own_folder(node.is_directory() ? node : *link->parent)) continue;
    if (!may_unlink(*link) || (node.is_directory() && !may_empty(node.directory()))) return false;
  }
  return true;
}

bool Access::may_unlink(const Link& link) const {
  const Metadata& folder = link.parent->metadata;
  return permits(*link.parent, S_IRWXO) &&
         ((folder.mode & S_ISVTX) == 0 || folder.uid == user_->uid ||
          link.node->metadata.uid == user_->uid);
}

// The answer is no for a tree that is too large to look at without holding up other requests.
bool Access::may_empty(const Directory& top) const {
  constexpr std::size_t kMostSteps = 500'000;
  constexpr std::size_t kStepsForRights = 10;
  std::size_t steps = 0;
  for (std::vector pending{&top}; !pending.empty();) {
    const Directory& folder = *pending.back();
    pending.pop_back();
    const bool is_sticky = (folder.node().metadata.mode & S_ISVTX) != 0;
    for (const Link* link : folder.children) {
      const bool may_differ = is_sticky || link == *folder.children.begin();
      steps += may_differ ? kStepsForRights : 1;
      if (steps > kMostSteps || (may_differ && !may_unlink(*link))) return false;
      if (link->node->is_directory()) pending.push_back(&link->node->directory());
    }
  }
  return true;
}

bool Access::may_pin(const Node& node) const {
  if (!user_) return true;
  for (const Node* at = &node; at != nullptr; at = at->parent()) {
    const bool has_quota = at->is_directory() && at->directory().facts->has_quota();
    if (has_quota && at->metadata.uid == user_->uid) return true;
  }
  return false;
}

bool Access::permits(const Node& folder, mode_t wanted) const {
  const Metadata& attributes = folder.metadata;
  if (!user_ || attributes.uid == user_->uid) return true;
  Acl acl = tree_->folder_acls().find(folder.number, kAccessAcl).value_or(Acl::of_mode(0));
  acl.set_mode(attributes.mode);
  return acl.permits(*user_, attributes.gid, wanted);
}

}  // namespace lrufs::cache
