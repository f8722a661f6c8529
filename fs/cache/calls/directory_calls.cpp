#include "fs/cache/cache.h"
#include "fs/cache/calls/nodes.h"

namespace lrufs::cache {

Result<HandleId> Cache::open_directory(InodeNumber number, const Caller& caller) {
  return node_at(*parts_, number).and_then([&](const NodeRef& node) {
    return parts_->names.open_directory(*node).map([&] {
      auto& [id, listing] = parts_->listings.add(parts_->listings.next_id());
      listing = {node, parts_->tree.last_cookie()};
      parts_->journal.add(saved::Listing{id, number, caller.request});
      return id;
    });
  });
}

Result<> Cache::list(HandleId handle, std::uint64_t after, AddName add) {
  DirectoryHandle* listing = parts_->listings.find(handle);
  if (listing == nullptr) return fail(EIO);
  const Node& node = *listing->node;
  if (after == 0) listing->last_cookie = parts_->tree.last_cookie();
  listing->has_begun = true;

  const Node& parent = node.links != nullptr ? *node.parent() : node;
  if (after < 1 && !add(".", node_info_of(*parts_, node), 1)) return {};
  if (after < kDotDotCookie && !add("..", node_info_of(*parts_, parent), kDotDotCookie)) return {};
  const auto& children = node.directory().children;
  for (auto next = children.upper_bound(after); next != children.end(); ++next) {
    const Link& link = **next;
    if (link.cookie() > listing->last_cookie) break;
    if (!add(link.name(), node_info_of(*parts_, *link.node), link.cookie())) break;
    parts_->tree.looked_up(*link.node);
    parts_->journal.add(saved::Cookie{node.number, link.name(), link.cookie()});
  }
  return {};
}

void Cache::release_directory(HandleId handle) {
  const DirectoryHandle* listing = parts_->listings.find(handle);
  if (listing == nullptr) return;
  parts_->perform({.may_add = false}, [&](Operation& /*operation*/) {
    parts_->names.close_directory(*listing->node);
    parts_->listings.erase(handle);
    parts_->journal.add(saved::ListingClosed{{handle}});
  });
}

void Cache::sync_directory(Reply<> reply) {
  parts_->writer.sync(std::move(reply));
}

}  // namespace lrufs::cache
