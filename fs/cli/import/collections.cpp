#include "fs/cli/import/collections.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

namespace lrufs::cli {
namespace {

constexpr std::int64_t kSecondNs = 1'000'000'000;
constexpr std::int64_t kLongestPauseNs = 10 * kSecondNs;
constexpr std::uint64_t kSlowestBytesPerSecond = 64 << 10;

std::string_view parent_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

}  // namespace

std::optional<Arrival> arrival_of(const SourceItem& item) {
  const FileStatus& status = item.status;
  if (!S_ISREG(status.mode) || status.size == 0 ||
      ('/' + item.path).find("/__pycache__/") != std::string::npos) {
    return std::nullopt;
  }
  const std::int64_t changed = nanoseconds_of(status.changed);
  // A file with several links may have been born in another folder, long before.
  if (status.links > 1) return Arrival{item.path, changed, changed, false};

  // A later chmod or touch moves the change time too, so the size bounds how long writing took.
  constexpr std::uint64_t kLongestSeconds = 86'400;
  const std::int64_t writing =
      kSecondNs *
      static_cast<std::int64_t>(std::min(status.size / kSlowestBytesPerSecond, kLongestSeconds));
  if (status.born) {
    const std::int64_t born = nanoseconds_of(*status.born);
    return Arrival{item.path, born, std::max(born, std::min(changed, born + writing)), true};
  }
  // Without a birth time, the change time tells if nothing but writing has set it.
  const bool was_only_written = nanoseconds_of(status.modified) == changed;
  return Arrival{item.path, changed - writing, changed, was_only_written};
}

std::vector<std::string> find_collections(std::vector<Arrival> arrivals) {
  std::ranges::sort(arrivals, {}, &Arrival::begin);
  std::map<std::string_view, std::int64_t> busy_until;
  std::set<std::string_view> collections;
  for (const Arrival& arrival : arrivals) {
    bool is_addition = false;
    for (std::string_view folder = arrival.path; !folder.empty();) {
      folder = parent_of(folder);
      std::int64_t& until = busy_until.try_emplace(folder, arrival.end).first->second;
      is_addition |= arrival.is_exact && arrival.begin > until + kLongestPauseNs;
      until = std::max(until, arrival.end);
      if (is_addition) collections.insert(folder);
    }
  }
  return {collections.begin(), collections.end()};
}

}  // namespace lrufs::cli
