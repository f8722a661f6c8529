#include "fs/cli/import/collections.h"

#include <algorithm>
#include <map>
#include <utility>

namespace lrufs::cli {
namespace {

constexpr std::int64_t kSecondNs = 1'000'000'000;
constexpr std::int64_t kLongestPauseNs = 10 * kSecondNs;
constexpr std::uint64_t kSlowestBytesPerSecond = 64 << 10;

std::string_view parent_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

// A suffix rules it out, since the pictures of a data set are often named by their hashes.
bool is_named_by_hash(std::string_view path) {
  constexpr std::size_t kFewestDigits = 16;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.size() >= kFewestDigits &&
         name.find_first_not_of("0123456789abcdef") == std::string_view::npos &&
         name.find_first_of("abcdef") != std::string_view::npos;
}

Arrival arrival_by_times(const SourceItem& item) {
  const FileStatus& status = item.status;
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

void add_later_filled(std::vector<Arrival>& arrivals, FolderSet& collections) {
  std::ranges::sort(arrivals, {}, &Arrival::begin);
  std::map<std::string_view, std::int64_t> busy_until;
  for (const Arrival& arrival : arrivals) {
    bool is_addition = false;
    for (std::string_view folder = arrival.path; !folder.empty();) {
      folder = parent_of(folder);
      std::int64_t& until = busy_until.try_emplace(folder, arrival.end).first->second;
      is_addition |= arrival.is_exact && arrival.begin > until + kLongestPauseNs;
      until = std::max(until, arrival.end);
      if (is_addition) collections.emplace(folder);
    }
  }
}

// Of the files in those whole folders that hold only hashes, by their modification times.
std::vector<Arrival> arrivals_of_hashes(std::vector<Arrival> arrivals,
                                        const FolderSet& collections) {
  FolderSet mixed;
  const auto folder_of = [&](const Arrival& arrival) {
    return whole_folder_above(arrival.path, collections).value_or("");
  };
  for (const Arrival& arrival : arrivals) {
    if (!arrival.hash_written) mixed.emplace(folder_of(arrival));
  }
  std::erase_if(arrivals, [&](const Arrival& each) { return mixed.contains(folder_of(each)); });
  for (Arrival& arrival : arrivals) {
    arrival.begin = arrival.end = arrival.hash_written.value_or(0);
    arrival.is_exact = true;
  }
  return arrivals;
}

// It stops at a folder that is there already, so that one's parents must be too.
void add_with_parents(std::string_view folder, FolderSet& folders) {
  while (folders.emplace(folder).second) folder = parent_of(folder);
}

}  // namespace

std::optional<Arrival> arrival_of(const SourceItem& item) {
  if (!S_ISREG(item.status.mode) || item.status.size == 0 ||
      ('/' + item.path).find("/__pycache__/") != std::string::npos) {
    return std::nullopt;
  }
  Arrival arrival = arrival_by_times(item);
  if (is_named_by_hash(item.path)) arrival.hash_written = nanoseconds_of(item.status.modified);
  return arrival;
}

FolderSet find_collections(std::vector<Arrival> arrivals, const RuledFolders& ruled) {
  FolderSet despite_markers;
  for (const std::string& folder : ruled.split_despite_markers) {
    add_with_parents(folder, despite_markers);
  }
  FolderSet collections = despite_markers;
  for (const std::string& folder : ruled.split) add_with_parents(folder, collections);
  add_later_filled(arrivals, collections);
  arrivals = arrivals_of_hashes(std::move(arrivals), collections);
  add_later_filled(arrivals, collections);

  std::erase_if(collections, [&](std::string_view folder) {
    for (; !despite_markers.contains(folder); folder = parent_of(folder)) {
      if (ruled.marked.contains(folder)) return true;
      if (folder.empty()) break;
    }
    return false;
  });
  return collections;
}

std::optional<std::string_view> whole_folder_above(std::string_view path,
                                                   const FolderSet& collections) {
  for (auto end = path.find('/'); end != std::string_view::npos; end = path.find('/', end + 1)) {
    if (!collections.contains(path.substr(0, end))) return path.substr(0, end);
  }
  return std::nullopt;
}

}  // namespace lrufs::cli
