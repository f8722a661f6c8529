#include "policy/quantity.h"

#include <array>
#include <cctype>
#include <limits>
#include <optional>
#include <ranges>
#include <string>
#include <utility>

namespace lrufs::policy {
namespace {

constexpr std::string_view kDigits = "0123456789";
// Sizes must fit an off_t, and times a count of nanoseconds since 1970.
constexpr std::uint64_t kLargestNumber = std::numeric_limits<std::int64_t>::max();
constexpr std::uint64_t kDayMs = 86'400'000;
constexpr std::uint64_t kLongestMs = 36'500 * kDayMs;

std::string lower_case(std::string_view text) {
  std::string lower;
  for (const unsigned char letter : text) lower += static_cast<char>(std::tolower(letter));
  return lower;
}

std::optional<std::uint64_t> bytes_in(std::string_view typed_unit) {
  const std::string unit = lower_case(typed_unit);
  if (unit.empty() || unit == "b") return 1;
  const std::size_t power = std::string_view("kmgtp").find(unit.front());
  const std::string rest = unit.substr(1);
  if (power == std::string_view::npos) return std::nullopt;
  if (!rest.empty() && rest != "i" && rest != "ib" && rest != "b") return std::nullopt;
  std::uint64_t bytes = 1;
  for (std::size_t turn = 0; turn <= power; ++turn) bytes *= rest == "b" ? 1000 : 1024;
  return bytes;
}

std::optional<std::uint64_t> milliseconds_in(std::string_view typed_unit) {
  constexpr std::array<std::pair<std::string_view, std::uint64_t>, 7> kUnits{{
      {"ms", 1},
      {"s", 1000},
      {"m", 60'000},
      {"min", 60'000},
      {"h", 3'600'000},
      {"d", kDayMs},
      {"w", 7 * kDayMs},
  }};
  if (typed_unit == "M") return std::nullopt;  // to some tools it means months
  for (const auto& [name, milliseconds] : kUnits) {
    if (name == lower_case(typed_unit)) return milliseconds;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> unit_of(Quantity quantity, std::string_view unit) {
  if (quantity == Quantity::kSize) return bytes_in(unit);
  if (quantity == Quantity::kTime) return milliseconds_in(unit);
  return unit.empty() ? std::optional<std::uint64_t>(1) : std::nullopt;
}

std::string_view how_to_write(Quantity quantity) {
  if (quantity == Quantity::kSize) return "is not a size; write it like 500M, 1.5G or 10GB";
  if (quantity == Quantity::kTime) return "is not a time; write it like 90s, 15m, 12h or 30d";
  return "is not a count; write it in digits, like 10000";
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

tl::expected<std::uint64_t, std::string_view> parse_quantity(std::string_view text,
                                                             Quantity quantity) {
  if (text == "0") return 0;
  const std::string_view whole = take_digits(text);
  const bool has_point = text.starts_with('.');
  text.remove_prefix(has_point ? 1 : 0);
  const std::string_view fraction = take_digits(text);
  if (text.size() > 1 && text.starts_with(' ')) text.remove_prefix(1);
  const std::optional<std::uint64_t> unit = unit_of(quantity, text);
  if (!unit || (has_point ? fraction.empty() || *unit == 1 : whole.empty())) {
    return tl::unexpected(how_to_write(quantity));
  }

  std::uint64_t part = 0;
  for (const char digit : std::views::reverse(fraction)) {
    part = (part + (digit - '0') * *unit) / 10;
  }
  const std::uint64_t most =
      ((quantity == Quantity::kTime ? kLongestMs : kLargestNumber) - part) / *unit;
  std::uint64_t units = 0;
  for (const char digit : whole) {
    units = units > most / 10 ? most + 1 : units * 10 + (digit - '0');
  }
  if (units > most) return tl::unexpected<std::string_view>("is too large; write a smaller one");
  return units * *unit + part;
}

bool is_small_bare_size(std::string_view text) {
  constexpr std::uint64_t kSmallSize = 1024;
  return text.find_first_not_of("0123456789") == std::string_view::npos &&
         parse_quantity(text, Quantity::kSize).value_or(kSmallSize) < kSmallSize;
}

}  // namespace lrufs::policy
