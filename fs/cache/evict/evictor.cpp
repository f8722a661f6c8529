#include "fs/cache/evict/evictor.h"

#include <absl/container/flat_hash_set.h>
#include <spdlog/spdlog.h>

#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

Cause cause_of(policy::Limit limit) {
  if (limit == policy::Limit::kSize) return Cause::kSize;
  return limit == policy::Limit::kEntries ? Cause::kEntries : Cause::kInodes;
}

}  // namespace

Evictor::Evictor(Loop& loop, Tree& tree, Ledger& ledger, Remover& remover)
    : tree_(tree),
      ledger_(ledger),
      remover_(remover),
      age_timer_(loop, [this] { expire(); }),
      settle_timer_(loop, [this] { settle(); }) {}

Result<> Evictor::check_room(const policy::Usage& more) {
  while (const auto obstacle = ledger_.budget().obstacle_to(more)) {
    // Without this last resort, directories left behind would fill the inode limit for good.
    if (obstacle != policy::Limit::kInodes || !remover_.remove_emptied_directory()) {
      return fail(ENOSPC, "open and kept entries leave no room");
    }
  }
  return {};
}

void Evictor::settle() {
  while (evict_next()) {
  }
}

void Evictor::settle_soon() {
  const policy::Budget& budget = ledger_.budget();
  if (ledger_.has_doomed() || budget.counted().bytes > budget.limits.max_size ||
      budget.exceeded()) {
    settle_timer_.set({});
  }
}

bool Evictor::evict_next() {
  if (const auto doomed = ledger_.next_doomed()) {
    remover_.evict(*doomed->first, doomed->second);
    return true;
  }
  const auto limit = ledger_.budget().exceeded();
  if (!limit) return false;
  Entry* victim = ledger_.next_victim();
  if (victim == nullptr) {
    return limit == policy::Limit::kInodes && remover_.remove_emptied_directory();
  }
  remover_.evict(*victim, cause_of(*limit));
  return true;
}

std::uint64_t Evictor::free_disk(std::uint64_t bytes) {
  constexpr std::uint64_t kRecordBytes = 256;  // so that empty files count for something too
  std::uint64_t freed = 0;
  while (freed < bytes) {
    Entry* victim = ledger_.next_victim();
    if (victim == nullptr) break;
    freed += victim->bytes + (victim->inodes * kRecordBytes);
    remover_.evict(*victim, Cause::kDisk);
  }
  settle();
  remover_.finish();
  return freed;
}

bool Evictor::expire() {
  using namespace std::chrono_literals;
  constexpr int kEntriesPerSlice = 256;
  const std::uint64_t max_age = ledger_.budget().limits.max_age_ms;
  if (max_age == policy::kUnlimited) return false;

  int count = 0;
  for (; count < kEntriesPerSlice; ++count) {
    Entry* oldest = ledger_.line().oldest();
    if (oldest == nullptr || !is_older(oldest->used_at, max_age)) break;
    if (oldest->holds > 0) {
      ledger_.use(*oldest);
    } else {
      remover_.evict(*oldest, Cause::kAge);
    }
  }
  settle();
  // A steady beat, since the wall clock can jump and an unpinned entry can come back old.
  const bool more = count == kEntriesPerSlice;
  age_timer_.set(more ? 0ms : 500ms);
  return more;
}

void Evictor::lose(Node& node, Cause cause) {
  if (node.entry != nullptr && node.entry->kind != EntryKind::kFile) {
    ledger_.doom(*node.entry, cause);
  }
  if (!node.is_directory()) remover_.remove_file(node, cause);
}

// Damage is too rare to be worth an index from numbers to nodes.
void Evictor::lose_damaged(const std::vector<InodeNumber>& numbers) {
  absl::flat_hash_set<InodeNumber> wanted(numbers.begin(), numbers.end());
  std::vector<NodeRef> damaged;
  Tree::walk(tree_.root(), [&](Node& node) {
    if (wanted.erase(node.number) > 0) damaged.emplace_back(&node);
  });
  for (const NodeRef& node : damaged) {
    spdlog::error("the stored bytes of {} are damaged; evicting it", path_of(*node));
    lose(*node, Cause::kDamaged);
  }
  settle();
}

}  // namespace lrufs::cache
