#include "fs/cache/stats/inspect.h"

#include <unistd.h>

#include <algorithm>

#include "fs/cache/cache.h"
#include "fs/cache/remote/remote_cache.h"
#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

std::vector<FolderStats> largest_folders(Cache& cache) {
  constexpr std::size_t kMostFolders = 64;
  constexpr int kVictimsSearched = 4096;
  const auto tally = [](const Node* node) -> const Tally& { return node->directory().tally; };

  std::vector<const Node*> nodes(cache.grouper.folders().begin(), cache.grouper.folders().end());
  const Tally& root = tally(&cache.tree.root());
  if (root.entries > 0 || root.counters.puts > 0) nodes.push_back(&cache.tree.root());
  const std::size_t count = std::min(nodes.size(), kMostFolders);
  std::ranges::partial_sort(
      nodes, nodes.begin() + static_cast<std::ptrdiff_t>(count), {},
      [&](const Node* node) { return std::pair(~tally(node).bytes, node->number); });
  nodes.resize(count);

  absl::flat_hash_map<const Node*, Timestamp> next_victims;
  Entry* entry = cache.ledger.line().oldest();
  for (int step = 0; entry != nullptr && step < kVictimsSearched; ++step) {
    if (entry->holds == 0) next_victims.try_emplace(entry->anchor->folder, entry->used_at);
    entry = cache.ledger.line().after(*entry);
  }

  std::vector<FolderStats> folders;
  for (const Node* node : nodes) {
    FolderStats& folder = folders.emplace_back();
    folder.name = node->is_root() ? "." : node->links->name();
    folder.size = tally(node).bytes;
    folder.entries = tally(node).entries;
    folder.counters = tally(node).counters;
    if (next_victims.contains(node)) folder.next_victim_used_at = next_victims.at(node);
  }
  return folders;
}

// The rules that match the path or a directory above it, whether or not these exist.
std::vector<std::string> rules_for(Cache& cache, std::string_view path, bool is_directory) {
  policy::Rules& rules = cache.grouper.rules();
  std::vector<std::string> found;
  const auto note = [&](std::optional<policy::RuleId> rule) {
    if (!rule || *rule == policy::kSidecarStem) return;
    std::string text = rules.describe(*rule);
    if (std::ranges::find(found, text) == found.end()) found.push_back(std::move(text));
  };

  policy::Scope scope = rules.root();
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), name.size() + 1));
    if (path.empty() && !is_directory) {
      const policy::FileVerdict verdict = rules.file(scope, name);
      if (verdict.stem) note(verdict.stem->rule);
      for (const auto& rule : {verdict.sidecar, verdict.keep, verdict.atomic, verdict.share,
                               verdict.pointer, verdict.pointee, verdict.tether}) {
        note(rule);
      }
    } else {
      const policy::DirectoryVerdict verdict = rules.directory(scope, name);
      note(verdict.group);
      note(verdict.keep);
      scope = verdict.scope;
    }
  }
  return found;
}

bool is_pinned(const Node& node) {
  for (const Node* at = &node; at != nullptr; at = at->links ? at->links->parent : nullptr) {
    if (at->pinned) return true;
  }
  return false;
}

}  // namespace

Stats stats_of(Cache& cache) {
  const policy::Budget& budget = cache.ledger.budget();
  Stats stats;
  stats.pid = ::getpid();
  stats.mount_point = cache.config().mount_point;
  if (const auto& folder = cache.config().store.folder) stats.store = folder->string();
  stats.now = now();
  stats.mounted_at = cache.opened_at();
  stats.limits = budget.limits;
  stats.size = budget.counted().bytes;
  stats.entries = budget.counted().entries;
  stats.inodes = budget.counted().inodes;
  stats.held_size = budget.held.bytes - budget.uncounted.bytes;
  stats.disk_size = cache.store.disk_use().store;
  cache.meter.report(stats);
  if (cache.sharing) stats.remote = cache.sharing->stats();

  Entry* victim = cache.ledger.line().oldest();
  while (victim != nullptr && victim->holds > 0) victim = cache.ledger.line().after(*victim);
  if (victim != nullptr) stats.next_victim_used_at = victim->used_at;
  stats.folders = largest_folders(cache);
  stats.folder_count = std::max(cache.grouper.folders().size(), stats.folders.size());
  return stats;
}

EntryInfo info_of(const Entry& entry) {
  return {.path = path_of(*entry.anchor),
          .kind = entry.kind,
          .size = entry.bytes,
          .inodes = entry.inodes,
          .last_used = entry.used_at,
          .open = entry.holds > 0,
          .kept = entry.standing == Entry::Standing::kKept};
}

Explanation explanation_of(Cache& cache, const std::string& path) {
  const Node* node = cache.tree.find(path);
  Explanation explanation;
  explanation.exists = node != nullptr;
  explanation.rules = rules_for(cache, path, node != nullptr && node->is_directory());
  explanation.entries_in_line = cache.ledger.line().size();
  if (node == nullptr) {
    explanation.departure = cache.history.find(path);
    return explanation;
  }
  explanation.pinned = is_pinned(*node);
  if (node->entry != nullptr) explanation.entry = info_of(*node->entry);
  return explanation;
}

Space space_of(Cache& cache) {
  const policy::Budget& budget = cache.ledger.budget();
  const policy::Usage fixed = budget.held - budget.uncounted;
  const auto left = [](std::uint64_t limit, std::uint64_t used) {
    return limit - std::min(limit, used);
  };
  // Tools do signed arithmetic on these.
  const std::uint64_t inodes = std::min<std::uint64_t>(budget.limits.max_inodes, INT32_MAX);
  Space space{.bytes = budget.limits.max_size,
              .unused_bytes = left(budget.limits.max_size, budget.counted().bytes),
              .available_bytes = left(budget.limits.max_size, fixed.bytes),
              .inodes = inodes,
              .available_inodes = left(inodes, budget.counted().inodes)};
  if (budget.limits.max_size == policy::kUnlimited) {
    const store::DiskUse disk = cache.store.disk_use();
    space.bytes = disk.capacity;
    space.unused_bytes = space.available_bytes = disk.available;
  }
  return space;
}

bool Sweep::next_slice(Cache& cache, const std::function<void(Entry&)>& visit) {
  constexpr int kEntriesPerSlice = 512;
  const auto start = [this](Ledger::Line& line) {
    line_ = &line;
    cursor_ = line.cursor();
    steps_left_ = 2 * line.size();
  };
  if (line_ == nullptr) start(cache.ledger.line());
  const NodeRef top(cache.tree.find(path_));
  if (!top) return false;

  for (int step = 0; step < kEntriesPerSlice; ++step) {
    Entry* entry = steps_left_ > 0 ? line_->advance(*cursor_) : nullptr;
    if (entry == nullptr) {
      if (line_ == &cache.ledger.kept()) return false;
      start(cache.ledger.kept());
      continue;
    }
    --steps_left_;
    if (entry == top->entry || is_within(*entry->anchor, *top)) visit(*entry);
  }
  return true;
}

}  // namespace lrufs::cache
