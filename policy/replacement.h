#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "policy/budget.h"
#include "policy/order.h"
#include "policy/size_curve.h"

namespace lrufs::policy {

enum class Policy : std::uint8_t { kLru, kLirs };

// As the flag, the store and the JSON spell it.
std::string_view name_of(Policy policy);
std::optional<Policy> policy_named(std::string_view name);

inline Policy other_than(Policy policy) {
  return policy == Policy::kLru ? Policy::kLirs : Policy::kLru;
}

// What is held against one set of limits: the cache's, or a quota's.
struct Occupancy {
  std::uint64_t id = 0;  // tells it from the others
  Limits limits;
  Usage main;  // all that is not on probation
  Usage probation;
};

// An entry that is wanted. The numbers are values of the counter of uses.
struct Reference {
  PathHash path{};
  std::uint64_t former_use = 0;   // 0 if the entry is new
  std::uint64_t oldest_main = 0;  // the oldest use in the main tier; 0 if that is empty
  std::uint64_t now = 0;
};

struct Victim {
  PathHash path{};
  std::uint64_t use = 0;
  Tier tier = Tier::kMain;
  Usage size;
};

// Says which tier an entry belongs in. Each tier is in order of use, so with one tier that is LRU.
class Replacement {
 public:
  // It remembers at most `most_ghosts` entries that have left, in 16 bytes each.
  static std::unique_ptr<Replacement> make(Policy policy, std::size_t most_ghosts);
  virtual ~Replacement() = default;

  // Of a new entry.
  [[nodiscard]] virtual Tier first_tier() const = 0;
  // Whether an entry on probation moves to the main tier for being wanted.
  [[nodiscard]] virtual bool earns_main(const Reference& reference) const = 0;
  // Whether the oldest on probation, which has this size, moves there because there is room.
  [[nodiscard]] virtual bool has_room(const Occupancy& now, const Usage& size) const = 0;
  // Whether the oldest of the main tier must go on probation.
  [[nodiscard]] virtual bool is_overfull(const Occupancy& now) const = 0;

  // Call before an entry is evicted to make room.
  virtual void evicting(const Occupancy& now, const Victim& victim) = 0;
};

}  // namespace lrufs::policy
