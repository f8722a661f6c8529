#include "fs/cache/persist/restorer.h"

#include "fs/util/clock.h"

#include <algorithm>

namespace lrufs::cache {
namespace {

// Gives what was opened and not closed, and raises `last_id` to the last that was given out. An
// open that was never answered comes again, or has failed.
template <typename Opened, typename Closed>
absl::btree_map<HandleId, Opened> still_open(const Inheritance& inheritance,
                                             std::uint64_t& last_id) {
  absl::btree_map<HandleId, Opened> open;
  records::each<Opened>(inheritance.state, [&](const Opened& opened) {
    open[opened.id] = opened;
    last_id = std::max(last_id, static_cast<std::uint64_t>(opened.id));
  });
  records::each<Closed>(inheritance.state, [&](const Closed& closed) { open.erase(closed.id); });
  absl::erase_if(open, [&](const auto& item) {
    return item.second.request != 0 && inheritance.is_unanswered(item.second.request);
  });
  return open;
}

}  // namespace

Restorer::Restorer(const LiveState& live, const Inheritance& inheritance)
    : live_(live),
      state_(inheritance.state),
      is_complete_(records::last<saved::Complete>(state_).has_value()),
      totals_(records::last<saved::Totals>(state_).value_or(saved::Totals{})),
      files_(still_open<saved::File, saved::FileClosed>(inheritance, totals_.last_file)),
      listings_(
          still_open<saved::Listing, saved::ListingClosed>(inheritance, totals_.last_listing)) {
  records::each<saved::FileFlushed>(state_, [&](const auto& file) { flushed_.insert(file.id); });
}

NodeSet Restorer::open_for_writing() const {
  NodeSet nodes;
  for (const auto& [id, file] : files_) {
    if (file.state.writing && !file.state.closed_by_opener && !flushed_.contains(id))
      nodes.insert(file.node);
  }
  return nodes;
}

// The names that are loaded get cookies past those of the history, and past all that a listing may
// resume at.
Loader::Spared Restorer::prepare() {
  records::each<saved::Removed>(state_, [&](const Removal& each) { live_.history.record(each); });
  records::each<saved::Cookie>(state_, [&](const saved::Cookie& name) {
    totals_.last_cookie = std::max(totals_.last_cookie, name.cookie);
  });
  live_.tree.skip_cookies(totals_.last_cookie);
  live_.tree.expect_names(totals_.inodes);

  Loader::Spared spared;
  for (const auto& [id, file] : files_) spared.unlinked.insert(file.node);
  records::each<saved::InFlux>(state_, [&](const saved::InFlux& flux) {
    spared.unlinked.insert(flux.node);
    spared.unfinished.insert(flux.node);
  });
  spared_unlinked_ = spared.unlinked;
  return spared;
}

void Restorer::restore(const NodeSet& lost) {
  restore_statistics();
  restore_nodes();
  restore_files(lost);
  restore_listings();
  restore_processes();
  restore_watchers();
  for (const InodeNumber number : spared_unlinked_) {
    if (const NodeRef node = live_.tree.find(number)) live_.tree.collect(*node);
  }
}

void Restorer::restore_statistics() {
  live_.mounted_at = totals_.mounted_at;
  Stats stats{.counters = totals_.all};
  if (totals_.has_evicted) {
    stats.binding_limit = totals_.binding_limit;
    stats.last_victim_idle = totals_.last_victim_idle;
  }
  live_.counters.restore(stats, totals_.in_root);
  // A journal may have the checkpoints of several daemons, of which the last counts.
  std::map<std::string, Counters> former;
  records::each<saved::FormerFolder>(state_, [&](const saved::FormerFolder& folder) {
    former[std::string(folder.name)] = folder.counters;
  });
  for (const auto& [name, counters] : former) live_.counters.add_former(name, counters);
  records::each<saved::Account>(state_, [&](const saved::Account& account) {
    if (!live_.accounts.all().contains(account.folder)) return;
    live_.accounts.of(live_.tree.find(account.folder)->directory()).counters = account.counters;
  });
}

void Restorer::restore_nodes() {
  records::each<saved::Renewal>(state_, [&](const saved::Renewal& renewal) {
    if (live_.tree.find(renewal.node) != nullptr) {
      live_.kernel.ids().renewals()[renewal.node] = renewal.count;
    }
  });
  if (follows_crash()) {
    for (const auto& [number, node] : live_.tree.nodes()) node->known = node->presumed = true;
  }
  records::each<saved::Known>(state_, [&](const saved::Known& known) {
    if (Node* node = live_.tree.find(known.node)) {
      node->known = true;
      node->lookups = known.lookups;
      node->presumed = known.presumed;
    }
  });
}

void Restorer::restore_files(const NodeSet& lost) {
  live_.files.handles().skip_ids(totals_.last_file);
  for (const auto& [id, file] : files_) {
    Node* node = live_.tree.find(file.node);
    if (node == nullptr || lost.contains(file.node)) continue;
    Handle& handle = live_.files.reopen(*node, id, {file.state.opener, file.state.writing},
                                        live_.tree.find(file.quota_folder));
    static_cast<HandleState&>(handle) = file.state;
    handle.flushed = flushed_.contains(id);
  }
  records::each<saved::InFlux>(state_, [&](const saved::InFlux& flux) {
    Node* node = live_.tree.find(flux.node);
    if (node == nullptr || lost.contains(flux.node)) return;
    restore_flux(*node, flux);
    Item* entry = flux.marked ? rule_entry_of(*node) : nullptr;
    if (entry != nullptr) live_.marks.add(*entry, Cause::kLost);
  });
  records::each<saved::Complete>(state_, [&](const saved::Complete& complete) {
    for (const pid_t thread : complete.retrying) live_.retries.add_open(thread);
  });
  records::each<saved::Retry>(state_, [&](const saved::Retry& retry) {
    retry.is_due ? live_.retries.add_open(retry.thread) : live_.retries.remove(retry.thread);
  });
}

void Restorer::restore_flux(Node& node, const saved::InFlux& flux) {
  live_.entries.edit(node, [&](NodeFacts& facts) {
    facts.state = flux.state;
    if (is_unfinished(flux.state) && flux.is_new) {
      facts.state = flux.never_counted ? FileState::kCreated : FileState::kNew;
    }
    facts.evicted = flux.evicted;
  });
  node.has_contents = flux.has_contents;
  node.edited = flux.edited;
  live_.dirty.note_change(node);
  if (OpenFile* file = node.open_file()) {
    live_.entries.edit_open(node, [&](NodeFacts& /*facts*/, OpenFacts& open) {
      open = {node.bytes() - flux.counted_bytes, flux.adds};
    });
    file->may_get_name = flux.may_get_name;
    file->rejection = flux.rejection;
    file->caused_removal = flux.caused_removal;
  } else if (flux.is_orphan) {
    node.detail = std::make_unique<Orphan>(flux.quota_folder);
  }
}

// A journal has the cookies of only those names that were listed. The others follow them.
void Restorer::restore_listings() {
  live_.listings.skip_ids(totals_.last_listing);
  for (const auto& [id, listing] : listings_) {
    Node* node = live_.tree.find(listing.node);
    if (node == nullptr || !live_.names.open_directory(*node)) continue;
    live_.listings.add(id).second = {
        node, follows_crash() ? live_.tree.last_cookie() : listing.last_cookie, true};
  }
  records::each<saved::Cookie>(state_, [&](const saved::Cookie& name) {
    Node* parent = live_.tree.find(name.parent);
    if (parent == nullptr || parent->directory().listings == 0) return;
    if (Link* link = live_.tree.find(Place{*parent, name.name})) {
      Tree::set_cookie(*link, name.cookie);
    }
  });
}

void Restorer::restore_watchers() {
  records::each<saved::Watcher>(state_, [&](const saved::Watcher& watcher) {
    std::optional<User> user;
    if (watcher.is_restricted) {
      user = User{watcher.user, watcher.has_groups ? std::optional(watcher.groups) : std::nullopt};
    }
    live_.history.watchers().inherit({live_.tree, user, watcher.path}, watcher.client,
                                     watcher.lost);
  });
}

void Restorer::restore_processes() {
  records::each<saved::Visit>(state_, [&](const saved::Visit& visit) {
    Item* item = live_.tree.find(visit.item);
    if (item == nullptr) item = live_.stems.find(visit.item);
    if (item == nullptr || item->container() == nullptr) return;
    live_.table.restore(*item,
                        {.process = visit.process, .made_at = visit.path.empty() ? 0 : now()});
    if (visit.fills) live_.inference.restore_filler(*as_directory(*item), visit.process);
  });
  records::each<saved::Ban>(state_, [&](const saved::Ban& ban) {
    live_.table.ban(ban.process, std::string(ban.path), ban.when);
  });
  records::each<saved::LostFolder>(state_, [&](const saved::LostFolder& folder) {
    live_.marks.add_if_made_again(folder.path, folder.when);
  });
}

}  // namespace lrufs::cache
