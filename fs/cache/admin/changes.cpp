#include <algorithm>

#include "fs/cache/admin.h"
#include "fs/cache/admin/clearing.h"
#include "fs/cache/admin/on_loop.h"

namespace lrufs::cache {
namespace {

// Makes a change, and waits until the limits hold again and all of it is on disk. Gives what was
// evicted for that, without what other operations evicted for their own growth meanwhile.
Result<Cleared> apply(Parts& parts, const std::function<Result<>()>& change) {
  Backlog::Totals before;
  Cleared evicted;
  const auto begin = [&](const Done& done) {
    parts.admit(store::Change::kMetadata, [&, done](const Result<>& admitted) {
      before = parts.backlog.evicted();
      parts.backlog.catch_up();
      const Result<> changed = admitted.and_then(change);
      parts.backlog.evict_soon(Demand::Kind::kCommand);
      done(changed);
    });
  };
  const auto evict = [&](const Done& done) {
    parts.backlog.evict_soon(Demand::Kind::kCommand);
    parts.backlog.after(Backlog::Wait::kAll, [&, done] {
      const Backlog::Totals& after = parts.backlog.evicted();
      evicted = {after.entries - before.entries, after.bytes - before.bytes};
      parts.kernel.after_invalidations([done] { done({}); });
    });
  };
  return parts.loop.await(begin)
      .and_then([&] { return await_catching_up(parts); })
      .and_then([&] { return parts.loop.await(evict); })
      .and_then(
          [&] { return parts.loop.await([&](const Done& done) { parts.writer.sync(done); }); })
      .map([&] { return evicted; });
}

Result<> no_change() {
  return {};
}

// The nodes whose pins keep the node's entry. The first is where a new pin is said to be.
std::vector<NodeRef> pin_holders(Node& node, Pin pin) {
  Item* entry = entry_of(node);
  Directory* folder = entry != nullptr ? as_directory(*entry) : nullptr;
  std::vector<NodeRef> holders{folder != nullptr ? &folder->node() : &node};
  if (entry != nullptr && entry->is_stem()) {
    const auto& files = as_container(*entry)->order();
    for (Item* file = files.first(); file != nullptr; file = files.after(*file)) {
      holders.emplace_back(as_node(*file));
    }
  }
  // A part may have got its pin before it was part of a larger entry.
  for (Node* part = &node; pin == Pin::kOff && folder != nullptr && part != entry;
       part = part->parent()) {
    holders.emplace_back(part);
  }
  return holders;
}

// A file with several names is kept under the one that was given, and with what is around that.
Node& node_to_pin(Parts& parts, Node& node, const std::filesystem::path& path, Pin pin) {
  if (node.facts->names < 2) return node;
  Node& parent = *parts.tree.find(path.parent_path().native());
  Link* link = parts.tree.find(Place{parent, path.filename().native()});
  if (link == nullptr || link == node.links) return node;
  if (Item* around = entry_of(parent)) {
    return pin == Pin::kOn || as_node(*around)->facts->pinned ? *as_node(*around) : node;
  }
  if (pin == Pin::kOn) parts.grouper.pin_name(*link);
  return node;
}

// Both the name that was given and the node's home must be in the user's quota.
bool may_pin_at(const Parts& parts, const Access& access) {
  if (!access.is_restricted()) return true;
  if (!access.may_reach()) return false;
  std::filesystem::path around = access.path();
  const Node* node = parts.tree.find(around.native());
  if (node != nullptr && !access.may_pin(*node)) return false;
  const auto find_folder = [&] {
    const Node* found = parts.tree.find(around.native());
    return found != nullptr && found->is_directory() ? found : nullptr;
  };
  while (find_folder() == nullptr) around = around.parent_path();
  return access.may_pin(*find_folder());
}

tl::unexpected<Error> outside_own_quota() {
  return fail(EACCES,
              "that is not in a folder of yours that has a quota; have the cache's owner or root "
              "pin it, or set such a quota");
}

Result<std::string> set_pin(Parts& parts, const Access& access, Pin pin) {
  if (!may_pin_at(parts, access)) return outside_own_quota();
  const std::string& path = access.path();
  Node* node = parts.tree.find(path);
  if (node == nullptr || is_evicted(*node)) return fail(ENOENT);
  if (entry_of(*node) == nullptr && !node->is_directory()) {
    return fail(EINVAL, path + " is a special file, which is never evicted");
  }
  const bool was_pinned = node->facts->pinned;
  const std::vector<NodeRef> holders = pin_holders(node_to_pin(parts, *node, path, pin), pin);
  const auto may_pin = [&](const NodeRef& holder) { return access.may_pin(*holder); };
  if (!std::ranges::all_of(holders, may_pin)) return outside_own_quota();
  const auto has_pin = [](const NodeRef& holder) -> bool { return holder->facts->pinned; };
  if (pin == Pin::kOff && std::ranges::none_of(holders, has_pin)) return fail(EALREADY);
  std::string pinned = holders.front() == node ? path : path_of(*holders.front());
  for (const NodeRef& holder : holders) {
    const bool had_pin = holder == node ? was_pinned : has_pin(holder);
    holder->pin_needs_quota =
        pin == Pin::kOn && access.is_restricted() && (!had_pin || holder->pin_needs_quota);
    parts.grouper.set_pin(*holder, pin == Pin::kOn);
  }
  return pinned;
}

Result<> set_own_quota(Parts& parts, const std::string& path, const policy::LimitChanges& changes) {
  Node* node = parts.tree.find(path);
  if (node == nullptr || is_evicted(*node)) return fail(ENOENT);
  if (!node->is_directory() || node->is_root()) {
    return fail(ENOTDIR,
                path + " is no folder; name one for its quota, or the root for the whole cache");
  }
  if (node->directory().role().in_group) {
    return fail(EINVAL, path + " is in a group, which is evicted whole; name a folder above that");
  }
  if (!changes.max_size || changes.max_entries || changes.max_inodes || changes.max_entry_size ||
      changes.max_age_ms) {
    return fail(EINVAL, "a folder takes only --max-size; for other limits name the mount's root");
  }
  return check_unit(changes, node->directory().sums().total.bytes).map([&] {
    parts.accounts.set_own_quota(path_of(*node), *changes.max_size);
    parts.store.save_settings(parts.settings.encode());
    parts.grouper.place_directory(*node->links);
  });
}

}  // namespace

Result<Cleared> Admin::resize(const policy::LimitChanges& changes) {
  return apply(parts(), [&] {
    const policy::Budget budget = parts().entries.budget();
    return check_unit(changes, budget.total.bytes).map([&] {
      parts().set_limits(budget.limits.with(changes));
    });
  });
}

Result<Cleared> Admin::set_quota(const std::string& path, const policy::LimitChanges& changes) {
  return apply(parts(), [&] { return set_own_quota(parts(), path, changes); });
}

Result<Cleared> Admin::clear(
    const ClearRequest& request,
    const std::function<bool(const Cleared&, const std::vector<EntryInfo>&)>& progress) {
  const Access access(parts().tree, user_, request.path);
  const auto check = [&]() -> Result<> {
    if (access.may_clear()) return {};
    return fail(EACCES,
                "that is not in a folder that you own or can delete from; name one that is, or run "
                "this as the cache's owner or as root");
  };
  const Result<InodeNumber> top = on_loop<void>(parts(), check).and_then([&] {
    return number_at(parts(), request.path, access);
  });
  if (!top) return fail(top.error());
  Clearing clearing(parts(), *top, request, access);
  const auto report = [&] {
    const std::vector<EntryInfo> victims = clearing.take_victims();
    return !progress || progress(clearing.totals(), victims);
  };
  return in_slices(
             parts(), [&] { return clearing.step(); }, report)
      .and_then([&] { return request.dry_run ? Cleared() : apply(parts(), no_change); })
      .map([&](const Cleared& dependents) {
        Cleared totals = clearing.totals();
        totals.entries += dependents.entries;
        totals.bytes += dependents.bytes;
        return totals;
      });
}

Result<std::string> Admin::pin(const std::string& path, Pin pin) {
  std::string pinned;
  const auto change = [&] {
    return set_pin(parts(), {parts().tree, user_, path}, pin).map([&](std::string holder) {
      pinned = std::move(holder);
    });
  };
  return await_catching_up(parts())
      .and_then([&] { return apply(parts(), change); })
      .map([&](const Cleared& /*evicted*/) { return pinned; });
}

Result<> Admin::mark_collections(const std::vector<std::string>& paths) {
  auto next = paths.begin();
  return in_slices(parts(), [&] {
    if (next == paths.end()) return false;
    const Node* node = parts().tree.find(*next++);
    if (node != nullptr && node->is_directory()) {
      parts().inference.imported_collection(node->directory());
    }
    return true;
  });
}

}  // namespace lrufs::cache
