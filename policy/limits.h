#pragma once

#include <cstdint>
#include <limits>
#include <optional>

namespace lrufs::policy {

inline constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();

// The limits that a user gave; one that is absent stays as it was. Each may be kUnlimited.
struct LimitChanges {
  std::optional<std::uint64_t> max_size;
  std::optional<std::uint64_t> max_entries;
  std::optional<std::uint64_t> max_inodes;
  std::optional<std::uint64_t> max_entry_size;
  std::optional<std::uint64_t> max_age_ms;
  // A size under 1024 that was typed without a unit, which may be a slip.
  std::optional<std::uint64_t> small_bare_size;
};

struct Limits {
  std::uint64_t max_size = std::uint64_t{5} << 30U;
  std::uint64_t max_entries = kUnlimited;
  std::uint64_t max_inodes = 10'000'000;
  std::uint64_t max_entry_size = kUnlimited;  // as given; see `entry_limit`
  std::uint64_t max_age_ms = kUnlimited;

  // No entry can be larger than the cache.
  [[nodiscard]] std::uint64_t entry_limit() const {
    return max_entry_size < max_size ? max_entry_size : max_size;
  }

  [[nodiscard]] Limits with(const LimitChanges& changes) const {
    return {changes.max_size.value_or(max_size), changes.max_entries.value_or(max_entries),
            changes.max_inodes.value_or(max_inodes),
            changes.max_entry_size.value_or(max_entry_size),
            changes.max_age_ms.value_or(max_age_ms)};
  }

  bool operator==(const Limits&) const = default;
};

}  // namespace lrufs::policy
