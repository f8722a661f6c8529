#include "fs/cache/persist/snapshot.h"

namespace lrufs::cache {
namespace {

using records::append;

void save_statistics(const LiveState& live, std::string& out) {
  Stats stats;
  live.counters.report_counts(stats);
  append(out,
         saved::Totals{live.mounted_at, live.files.handles().last_id(), live.listings.last_id(),
                       live.tree.last_cookie(), stats.counters, live.counters.in_root(),
                       stats.binding_limit.has_value(), stats.binding_limit.value_or(Cause::kSize),
                       stats.last_victim_idle.value_or(0), live.entries.budget().total.inodes});
  for (const auto& [folder, account] : live.accounts.all()) {
    append(out, saved::Account{folder, account.counters});
  }
  for (const auto& [name, counters] : live.counters.former()) {
    append(out, saved::FormerFolder{name, counters});
  }
}

void save_listings(const LiveState& live, std::string& out) {
  absl::flat_hash_set<InodeNumber> listed;
  for (const auto& [id, listing] : live.listings.all()) {
    const Node& node = *listing.node;
    append(out, saved::Listing{id, node.number, 0, listing.last_cookie});
    if (!listing.has_begun || !listed.insert(node.number).second) continue;
    for (const Link* link : node.directory().children) {
      append(out, saved::Cookie{node.number, link->name(), link->cookie()});
    }
  }
}

void save_processes(const LiveState& live, std::string& out) {
  live.table.each_visit(
      [&](Item& item, const ProcessTable::Visit& visit) { append(out, record_of(item, visit)); });
  live.table.each_ban([&](pid_t process, std::string_view path, Timestamp when) {
    append(out, saved::Ban{path, process, when});
  });
  for (const pid_t thread : live.retries.opening()) append(out, saved::Retry{thread});
  for (const auto& [path, when] : live.marks.lost_folders())
    append(out, saved::LostFolder{path, when});
}

void save_watchers(const LiveState& live, std::string& out) {
  live.history.watchers().each([&](const WatchQueue& queue, std::uint64_t lost) {
    const Access& access = queue.access();
    const User user = access.user().value_or(User{});
    append(out,
           saved::Watcher{queue.client(), access.path(), lost, access.is_restricted(), user.uid,
                          user.groups.has_value(), user.groups.value_or(std::vector<gid_t>())});
  });
}

bool is_in_marked_stem(const Node& node, const Marks& marks) {
  const Item* outer = above(node);
  return outer != nullptr && outer->is_stem() && marks.cause_of(*outer);
}

// A placeholder becomes an evicted file, so that the kernel looks its name up again.
saved::InFlux flux_of(const Node& node, const Marks& marks) {
  const bool is_remote = node.is(FileState::kRemote);
  saved::InFlux flux{.node = node.number,
                     .state = is_remote ? FileState::kComplete : node.facts->state,
                     .evicted = node.facts->evicted || node.expired || is_remote,
                     .has_contents = node.has_contents,
                     .marked = marks.cause_of(node) || is_in_marked_stem(node, marks),
                     .edited = node.edited,
                     .is_new = is_new(node.facts->state),
                     .never_counted = node.is(FileState::kCreated),
                     .is_orphan = node.orphan() != nullptr};
  if (flux.is_orphan) flux.quota_folder = node.orphan()->quota_folder;
  if (const OpenFile* file = node.open_file()) {
    flux.adds = file->facts->adds;
    flux.counted_bytes = node.bytes() - file->facts->uncounted_bytes;
    flux.may_get_name = file->may_get_name;
    flux.rejection = file->rejection;
    flux.caused_removal = file->caused_removal || file->left_backlog;
  }
  return flux;
}

}  // namespace

saved::File record_of(const Handle& handle, std::uint64_t request) {
  const Directory* quota = Accounts::quota_at(folder_of(*handle.node));
  return {handle.id, handle.node->number, request, handle,
          quota != nullptr ? quota->item.number : InodeNumber{}};
}

saved::Visit record_of(Item& item, const ProcessTable::Visit& visit) {
  const Directory* folder = as_directory(item);
  const bool is_at_work =
      folder != nullptr && visit.made_at != 0 && (folder->role().is_group || is_marked(*folder));
  return {item.number, is_at_work ? path_of(folder->node()) : "", visit.process, visit.fills};
}

std::string checkpoint_of(const LiveState& live) {
  std::string out;
  save_statistics(live, out);
  for (const auto& [id, handle] : live.files.handles().all()) {
    append(out, record_of(handle, 0));
    if (handle.flushed) append(out, saved::FileFlushed{{id}});
  }
  save_listings(live, out);
  for (const auto& [node, count] : live.kernel.ids().renewals()) {
    append(out, saved::Renewal{node, count});
  }
  save_processes(live, out);
  return out;
}

std::string take_snapshot(const LiveState& live) {
  std::string out = checkpoint_of(live);
  append(out, saved::Complete{});
  for (const auto& [number, node] : live.tree.nodes()) {
    if (node->known) append(out, saved::Known{number, node->lookups, node->presumed});
    const bool is_at_rest = node->has_name() && node->open_file() == nullptr;
    if (is_at_rest && !is_in_marked_stem(*node, live.marks)) continue;
    append(out, flux_of(*node, live.marks));
    live.writer.put(*node);
  }
  live.history.each_oldest_first([&](const Removal& each) { append(out, saved::Removed{each}); });
  save_watchers(live, out);
  return out;
}

}  // namespace lrufs::cache
