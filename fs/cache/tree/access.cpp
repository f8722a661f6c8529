#include "fs/cache/tree/access.h"

#include <algorithm>
#include <utility>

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

bool Access::may_manage() const {
  if (!user_) return true;
  bool is_owner = false;
  std::string_view rest = top_;
  for (Node* at = &tree_->root(); at != nullptr && at->is_directory();) {
    is_owner = is_owner || at->metadata.uid == user_->uid;
    if (rest.empty()) break;
    if (!permits(*at, S_IXOTH)) return false;
    const Link* link = tree_->find(Place{*at, take_name(rest)});
    at = link != nullptr ? link->node : nullptr;
  }
  return is_owner;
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

bool Access::may_clear(const Node& node) const {
  for (const Link* link = user_ ? node.links : nullptr; link != nullptr; link = link->next) {
    const std::string path = path_of(*link->parent, link->name());
    if (!is_at_or_beneath(path, top_) || !may_learn(path)) return false;
  }
  return true;
}

bool Access::permits(const Node& folder, mode_t wanted) const {
  const Metadata& attributes = folder.metadata;
  if (!user_ || attributes.uid == user_->uid) return true;
  Acl acl = tree_->folder_acls().find(folder.number, kAccessAcl).value_or(Acl::of_mode(0));
  acl.set_mode(attributes.mode);
  return acl.permits(*user_, attributes.gid, wanted);
}

}  // namespace lrufs::cache
