#include "policy/replacement.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <vector>

namespace lrufs::policy {
namespace {

class Lru final : public Replacement {
 public:
  [[nodiscard]] Tier first_tier() const override { return Tier::kMain; }
  [[nodiscard]] bool earns_main(const Reference& /*reference*/) const override { return true; }
  [[nodiscard]] bool has_room(const Occupancy& /*now*/, const Usage& /*size*/) const override {
    return true;
  }
  [[nodiscard]] bool is_overfull(const Occupancy& /*now*/) const override { return false; }
  void evicting(const Occupancy& /*now*/, const Victim& /*victim*/) override {}
};

// LIRS (Jiang and Zhang, 2002). The main tier is the paper's LIR set, and probation its resident
// HIR set. An entry is in the paper's stack if it was used after the oldest of the main tier, so no
// stack is kept.
class Lirs final : public Replacement {
 public:
  explicit Lirs(std::size_t most_ghosts) : ghosts_(most_ghosts) {}

  [[nodiscard]] Tier first_tier() const override { return Tier::kProbation; }

  // The paper asks only that it is in the stack. In shuffled epochs most entries are, by chance,
  // and each would push out one whose turn is yet to come. So it must be there by a margin, or
  // twice.
  [[nodiscard]] bool earns_main(const Reference& reference) const override {
    constexpr std::uint64_t kMargin = 4;
    const Ghost ghost = recall(reference.path);
    const bool is_new = reference.former_use == 0;
    const std::uint64_t last = is_new ? std::uint64_t{ghost.use} : reference.former_use;
    const std::uint64_t earlier = is_new ? ghost.earlier_use : std::uint64_t{ghost.use};
    return last > reference.oldest_main &&
           (earlier > reference.oldest_main ||
            (reference.now - last) * kMargin < reference.now - reference.oldest_main);
  }

  [[nodiscard]] bool has_room(const Occupancy& now, const Usage& size) const override {
    Usage grown = now.main;
    grown += size;
    const auto found = reserves_.find(now.id);
    return fits(grown, now.limits, found != reserves_.end() ? found->second.room : Usage());
  }

  [[nodiscard]] bool is_overfull(const Occupancy& now) const override {
    return !fits(now.main, now.limits, {});
  }

  void evicting(const Occupancy& now, const Victim& victim) override {
    constexpr std::size_t kMostReserves = 16384;
    constexpr std::uint64_t kTurnovers = 16;
    remember(victim.path, victim.use);
    if (victim.tier == Tier::kMain) {
      if (reserves_.size() == kMostReserves) reserves_.clear();
      Reserve& reserve = reserves_[now.id];
      reserve = {{std::max(reserve.room.bytes, now.probation.bytes),
                  std::max(reserve.room.entries, now.probation.entries),
                  std::max(reserve.room.inodes, now.probation.inodes)}};
    } else if (const auto found = reserves_.find(now.id); found != reserves_.end()) {
      const std::uint64_t passed = found->second.bytes_passed += victim.size.bytes;
      if (passed / kTurnovers > now.main.bytes + now.probation.bytes) reserves_.erase(found);
    }
  }

 private:
  static constexpr std::uint64_t kTagMask = (std::uint64_t{1} << 20U) - 1;
  static constexpr std::uint64_t kUseMask = (std::uint64_t{1} << 44U) - 1;

  struct Ghost {
    std::uint64_t tag : 20;
    std::uint64_t use : 44;
    std::uint64_t earlier_use;  // when it left the time before
  };

  // The room that probation has lately needed, for a large entry or for many being written. If the
  // main tier filled it again, each such need would push out the oldest there, and in a loop those
  // are the next to be wanted.
  struct Reserve {
    Usage room;
    std::uint64_t bytes_passed = 0;  // through probation since then
  };

  // Probation keeps a hundredth of each limit, or its reserve up to a half.
  static bool fits(const Usage& main, const Limits& limits, const Usage& reserve) {
    const auto within = [](std::uint64_t used, std::uint64_t limit, std::uint64_t reserved) {
      const auto left = std::max<std::uint64_t>({1, limit / 100, std::min(reserved, limit / 2)});
      return used <= limit - std::min(limit, left);
    };
    return within(main.bytes, limits.max_size, reserve.bytes) &&
           within(main.entries, limits.max_entries, reserve.entries) &&
           within(main.inodes, limits.max_inodes, reserve.inodes);
  }

  // A ghost takes the slot of any other. Unlike a queue, that keeps some ghosts of a loop of any
  // length, so a new loop always gains on entries that are no longer used.
  void remember(PathHash path, std::uint64_t use) {
    ghosts_[slot_of(path)] = {tag_of(path) & kTagMask, use & kUseMask, recall(path).use};
  }

  [[nodiscard]] Ghost recall(PathHash path) const {
    const Ghost& ghost = ghosts_[slot_of(path)];
    return ghost.tag == (tag_of(path) & kTagMask) ? ghost : Ghost{};
  }

  [[nodiscard]] std::size_t slot_of(PathHash path) const {
    return static_cast<std::uint64_t>(path) % ghosts_.size();
  }

  [[nodiscard]] std::uint64_t tag_of(PathHash path) const {
    return static_cast<std::uint64_t>(path) / ghosts_.size();
  }

  std::vector<Ghost> ghosts_;
  absl::flat_hash_map<std::uint64_t, Reserve> reserves_;
};

}  // namespace

std::string_view name_of(Policy policy) {
  return policy == Policy::kLirs ? "lirs" : "lru";
}

std::optional<Policy> policy_named(std::string_view name) {
  for (const Policy policy : {Policy::kLru, Policy::kLirs}) {
    if (name == name_of(policy)) return policy;
  }
  return std::nullopt;
}

std::unique_ptr<Replacement> Replacement::make(Policy policy, std::size_t most_ghosts) {
  if (policy == Policy::kLirs) return std::make_unique<Lirs>(most_ghosts);
  return std::make_unique<Lru>();
}

}  // namespace lrufs::policy
