#include "fs/cache/inspect/stats_survey.h"

#include <unistd.h>

#include <algorithm>

#include "fs/cache/evict/protection.h"
#include "fs/util/clock.h"
#include "fs/util/slice.h"

namespace lrufs::cache {
namespace {

constexpr std::size_t kMostFolders = 64;
constexpr std::size_t kMostQuotas = 1024;
constexpr int kVictimsSearched = 4096;

// Keeps the first `most` by `key`, in order. Of equal ones, the earlier stays ahead.
template <typename T, typename Key>
void keep_first(std::vector<T>& items, std::size_t most, Key key) {
  std::ranges::stable_sort(items, {}, key);
  if (items.size() > most) items.resize(most);
}

class Survey {
 public:
  Survey(const Parts& parts, Access access) : parts_(parts), access_(std::move(access)) {}

  // Looks at one account. False if there is none left.
  bool step() {
    const auto next = parts_.accounts.all().upper_bound(last_);
    if (next == parts_.accounts.all().end()) return false;
    last_ = next->first;
    Directory& folder = *next->second.folder;
    if (!folder.node().has_name() || is_evicted(folder.node())) return true;
    if (folder.parent()->node().is_root()) add_folder(folder, next->second);
    if (folder.facts->has_quota()) add_quota(folder, next->second);
    if (stats_.folders.size() > 2 * kMostFolders) trim_folders();
    if (stats_.quotas.size() > 2 * kMostQuotas) trim_quotas();
    return true;
  }

  Stats finish() {
    add_totals();
    add_root();
    add_evicted_folders();
    trim_folders();
    trim_quotas();
    stats_.folder_count = std::max<std::uint64_t>(stats_.folder_count, stats_.folders.size());
    return std::move(stats_);
  }

 private:
  void add_folder(Directory& folder, const Accounts::Account& account) {
    const Sums share = share_of(folder.item);
    const policy::Usage counted = share.total - share.uncounted;
    ++stats_.folder_count;
    in_folders_ += counted;
    if (!access_.may_learn(folder.node().links->name())) return;
    FolderStats& stats =
        stats_.folders.emplace_back(FolderStats{std::string(folder.node().links->name()),
                                                counted.bytes, counted.entries, account.counters});
    const auto& former = parts_.counters.former();
    if (former.contains(stats.name)) stats.counters += former.at(stats.name);
    const Item* victim = is_entry(folder.item) ? &folder.item : first_in(folder);
    if (victim != nullptr && share.total.entries > share.held.entries) {
      stats.next_victim_used_at = victim->used_at();
    }
  }

  void add_quota(Directory& folder, const Accounts::Account& account) {
    const policy::Usage counted = folder.sums().total - folder.sums().uncounted;
    ++stats_.quota_count;
    std::string path = path_of(folder.node());
    if (!access_.may_learn(path)) return;
    stats_.quotas.push_back(
        {std::move(path), folder.facts->quota, counted.bytes, counted.entries, account.counters});
  }

  void add_evicted_folders() {
    for (const auto& [name, counters] : parts_.counters.former()) {
      const Node* node = parts_.tree.find(name);
      const bool is_back = node != nullptr && node->is_directory() && !is_evicted(*node);
      if (is_back || !access_.may_learn(name)) continue;
      stats_.folders.push_back({.name = name, .counters = counters});
    }
  }

  // The files that are in no folder.
  void add_root() {
    FolderStats root{
        .name = ".",
        .size = stats_.size - std::min(stats_.size, in_folders_.bytes),
        .entries = stats_.entries - std::min<std::uint64_t>(stats_.entries, in_folders_.entries),
        .counters = parts_.counters.in_root()};
    if (root.entries == 0 && root.counters.puts == 0) return;
    const auto& order = parts_.tree.root().directory().order();
    Item* item = order.first();
    for (int count = 0; item != nullptr && count < kVictimsSearched; ++count) {
      if (as_directory(*item) == nullptr && may_remove(*item, Cause::kSize)) {
        root.next_victim_used_at = item->used_at();
        break;
      }
      item = order.after(*item);
    }
    stats_.folders.push_back(std::move(root));
  }

  void add_totals() {
    const policy::Budget budget = parts_.entries.budget();
    stats_.pid = ::getpid();
    stats_.mount_point = parts_.config.mount_point;
    if (const auto& folder = parts_.config.store.folder) stats_.store = folder->string();
    stats_.now = now();
    stats_.mounted_at = parts_.mounted_at;
    stats_.limits = budget.limits;
    stats_.policy = parts_.settings.policy;
    stats_.size = budget.counted().bytes;
    stats_.entries = budget.counted().entries;
    stats_.inodes = budget.counted().inodes;
    stats_.held_size = budget.held.bytes - budget.uncounted.bytes;
    stats_.disk_size = parts_.store.disk_use().store;
    stats_.disk_available = parts_.store.disk_use().available;
    stats_.fault = parts_.store.fault();
    stats_.watchers = parts_.history.watchers().count();
    if (const auto& warning = parts_.processes.warning()) stats_.warnings.push_back(*warning);
    if (const auto& warning = parts_.inference.warning()) {
      stats_.warnings.push_back(access_.is_restricted()
                                    ? "a job lost its own files while it was filling a folder; the "
                                      "cache's owner can see which"
                                    : *warning);
    }
    parts_.counters.report(stats_);

    Sweep sweep(parts_.tree.root());
    for (int count = 0; !sweep.is_done() && count < kVictimsSearched; ++count) {
      const Item* entry = sweep.step(parts_.tree);
      if (entry == nullptr || !may_remove(*entry, Cause::kSize)) continue;
      stats_.next_victim_used_at = entry->used_at();
      break;
    }
  }

  void trim_folders() {
    keep_first(stats_.folders, kMostFolders,
               [](const FolderStats& folder) { return ~folder.size; });
  }

  void trim_quotas() {
    keep_first(stats_.quotas, kMostQuotas, [](const QuotaStats& quota) {
      return -static_cast<double>(quota.size) / static_cast<double>(quota.max_size);
    });
  }

  const Parts& parts_;
  Access access_;
  Stats stats_;
  InodeNumber last_{};
  policy::Usage in_folders_;
};

}  // namespace

void survey_stats(Parts& parts, const Access& access, std::function<void(Stats)> done) {
  parts.backlog.catch_up();
  run_in_slices(parts.loop,
                [&parts, survey = Survey(parts, access), done = std::move(done)]() mutable {
                  if (parts.backlog.settle() || survey.step()) return true;
                  done(survey.finish());
                  return false;
                });
}

}  // namespace lrufs::cache
