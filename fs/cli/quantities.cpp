#include "fs/cli/quantities.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

namespace lrufs::cli {
namespace {

struct LimitFlag {
  Flag flag;
  Quantity quantity;
  std::optional<std::uint64_t> policy::LimitChanges::* change;
};

constexpr std::array<LimitFlag, 5> kLimitFlags{{
    {{"max-size", "SIZE", "the sum of file sizes (new cache: 5G)"},
     Quantity::kSize,
     &policy::LimitChanges::max_size},
    {{"max-entries", "N", "the number of entries (new cache: unlimited)"},
     Quantity::kCount,
     &policy::LimitChanges::max_entries},
    {{"max-inodes", "N", "files, links and folders (new cache: 10000000)"},
     Quantity::kCount,
     &policy::LimitChanges::max_inodes},
    {{"max-entry-size", "SIZE", "one entry (new cache: the size limit)"},
     Quantity::kSize,
     &policy::LimitChanges::max_entry_size},
    {{"max-age", "TIME", "time since an entry's last use (new cache: unlimited)"},
     Quantity::kTime,
     &policy::LimitChanges::max_age_ms},
}};

}  // namespace

Result<std::optional<std::uint64_t>> quantity_flag(const Arguments& arguments,
                                                   std::string_view name, Quantity quantity) {
  const std::optional<std::string> text = arguments.value(name);
  if (!text) return std::nullopt;
  const auto number = parse_quantity(*text, quantity);
  if (!number) return wrong_usage(fmt::format("--{} '{}' {}", name, *text, number.error()));
  return *number;
}

std::vector<Flag> limit_flags() {
  std::vector<Flag> flags(kLimitFlags.size());
  std::ranges::transform(kLimitFlags, flags.begin(), &LimitFlag::flag);
  return flags;
}

Result<policy::LimitChanges> parse_limits(const Arguments& arguments) {
  policy::LimitChanges changes;
  for (const auto& [flag, quantity, change] : kLimitFlags) {
    const std::optional<std::string> text = arguments.value(flag.name);
    if (!text) continue;
    if (*text == "-1" || ::strcasecmp(text->c_str(), "unlimited") == 0) {
      changes.*change = policy::kUnlimited;
      continue;
    }
    const auto number = quantity_flag(arguments, flag.name, quantity);
    if (!number) return wrong_usage(number.error().message + ", or 'unlimited'");
    if (*number == 0U) {
      return wrong_usage(fmt::format(
          "--{} '{}' is zero, which tools read in opposite ways; write 'unlimited' for no limit",
          flag.name, *text));
    }
    changes.*change = *number;
    if (quantity == Quantity::kSize && policy::is_small_bare_size(*text)) {
      changes.small_bare_size = *number;
    }
  }
  return changes;
}

}  // namespace lrufs::cli
