#include "fs/cli/import/collections.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "policy/growth.h"

namespace lrufs::cli {
namespace {

constexpr std::int64_t kSecondNs = 1'000'000'000;
constexpr std::int64_t kQuietNs = policy::kQuietMs * 1'000'000;
constexpr std::uint64_t kSlowestBytesPerSecond = 64 << 10;

// A suffix rules it out, since the pictures of a data set are often named by their hashes.
bool is_hash(std::string_view name) {
  constexpr std::size_t kFewestDigits = 16;
  return name.size() >= kFewestDigits &&
         name.find_first_not_of("0123456789abcdef") == std::string_view::npos &&
         name.find_first_of("abcdef") != std::string_view::npos;
}

Arrival arrival_by_times(const FileStatus& status) {
  const auto bytes = static_cast<std::int64_t>(status.size);
  const std::int64_t changed = nanoseconds_of(status.changed);
  // A file with several links may have been born in another folder, long before.
  if (status.links > 1) return {bytes, changed, changed, false};

  // A later chmod or touch moves the change time too, so the size bounds how long writing took.
  constexpr std::uint64_t kLongestSeconds = 86'400;
  const std::int64_t writing =
      kSecondNs *
      static_cast<std::int64_t>(std::min(status.size / kSlowestBytesPerSecond, kLongestSeconds));
  if (status.born) {
    const std::int64_t born = nanoseconds_of(*status.born);
    return {bytes, born, std::max(born, std::min(changed, born + writing)), true};
  }
  // Without a birth time, the change time tells if nothing but writing has set it.
  return {bytes, changed - writing, changed, nanoseconds_of(status.modified) == changed};
}

// A file that may have come at any earlier time counts toward the first go.
bool shows_a_collection(std::span<Arrival> arrivals) {
  std::ranges::sort(arrivals, {}, &Arrival::begin);
  policy::Growth growth;
  std::int64_t busy_until = std::numeric_limits<std::int64_t>::min();
  for (const Arrival& arrival : arrivals) {
    if (arrival.is_exact && arrival.begin >= busy_until + kQuietNs) {
      if (growth.shows_a_collection()) return true;
      growth = growth.ended();
    }
    if (arrival.is_exact || growth.is_in_first_go()) {
      growth.add({1, arrival.bytes});
    } else {
      growth.first_bytes += arrival.bytes;
    }
    busy_until = std::max(busy_until, arrival.end);
  }
  return growth.shows_a_collection();
}

}  // namespace

Arrival arrival_of(std::string_view name, const FileStatus& status) {
  Arrival arrival = arrival_by_times(status);
  if (is_hash(name)) arrival.hash_written = nanoseconds_of(status.modified);
  return arrival;
}

bool has_grown(std::span<Arrival> arrivals) {
  if (shows_a_collection(arrivals)) return true;
  std::vector<Arrival> originals;
  for (const Arrival& copy : arrivals) {
    if (!copy.hash_written) return false;
    originals.push_back({copy.bytes, *copy.hash_written, *copy.hash_written, true});
  }
  return shows_a_collection(originals);
}

}  // namespace lrufs::cli
