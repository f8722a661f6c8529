#include "fs/fuse/status_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "fs/fuse/listing.h"
#include "fs/fuse/request.h"
#include "fs/util/clock.h"

namespace lrufs::fuse {
namespace {

// A file's id is the folder's, plus one, plus its place here.
enum class StatusFile { kEntries, kMetrics, kRequests, kRules, kStats, kStatsJson };
constexpr auto kStatusNames = std::to_array<std::string_view>(
    {"entries", "metrics", "requests.json", "rules", "stats", "stats.json"});

}  // namespace

void StatusFiles::lookup(fuse_req_t request, fuse_ino_t parent, std::string_view name) const {
  fuse_ino_t id = kFolder;
  if (parent == kFolder) {
    const auto* found = std::ranges::find(kStatusNames, name);
    if (found == kStatusNames.end()) return reply(request, fail(ENOENT));
    id += 1 + (found - kStatusNames.begin());
  }
  const fuse_entry_param found = entry(id);
  fuse_reply_entry(request, &found);
}

void StatusFiles::list(fuse_req_t request, std::uint64_t offset, std::size_t size) const {
  Listing listing(request, size);
  listing.add_dots(offset, stat(kFolder).st_ino, static_cast<ino_t>(store::kRootInode));
  for (std::size_t index = 0; index < kStatusNames.size(); ++index) {
    const fuse_ino_t id = kFolder + 1 + index;  // past the dots' cookies, so it serves as one
    if (id > offset && !listing.add(kStatusNames[index], entry(id), id)) break;
  }
  listing.send();
}

void StatusFiles::open(fuse_req_t request, fuse_ino_t id, fuse_file_info file) {
  if ((file.flags & (O_ACCMODE | O_TRUNC)) != O_RDONLY) return reply(request, fail(EROFS));
  file.fh = ++last_handle_;
  file.direct_io = 1;  // the size is not known ahead
  readers_.emplace(file.fh, reader_of(id));
  if (fuse_reply_open(request, &file) != 0) release(file);
}

void StatusFiles::read(fuse_req_t request, const fuse_file_info& file, std::uint64_t offset,
                       std::size_t size) {
  Reader& reader = readers_.at(file.fh);
  if (offset < reader.start) reader = reader_of(reader.id);
  const cache::Timestamp now = cache::now();
  const auto add_line = [&](const cache::Entry& entry) {
    reader.text += report::entry_line(cache::info_of(entry), now);
  };
  while (reader.sweep && offset >= reader.start + reader.text.size()) {
    reader.start += std::exchange(reader.text, {}).size();
    if (!reader.sweep->next_slice(cache_, add_line)) reader.sweep.reset();
  }
  const std::string_view text = reader.text;
  const auto part = text.substr(std::min<std::uint64_t>(offset - reader.start, text.size()), size);
  fuse_reply_buf(request, part.data(), part.size());
}

struct stat StatusFiles::stat(fuse_ino_t id) const {
  constexpr ino_t kPastAllInodes = ino_t{1} << 62U;
  struct stat result{};
  result.st_ino = kPastAllInodes + id;
  result.st_mode = id == kFolder ? S_IFDIR | 0555 : S_IFREG | 0444;
  if (id == kFolder + 1 + static_cast<int>(StatusFile::kEntries)) result.st_mode = S_IFREG | 0400;
  result.st_nlink = id == kFolder ? 2 : 1;
  result.st_uid = ::getuid();
  result.st_gid = ::getgid();
  result.st_atime = result.st_mtime = result.st_ctime = cache_.opened_at() / cache::kSecond;
  return result;
}

StatusFiles::Reader StatusFiles::reader_of(fuse_ino_t id) const {
  Reader reader{.id = id};
  switch (static_cast<StatusFile>(id - kFolder - 1)) {
    case StatusFile::kEntries:
      reader.text = report::entries_heading();
      reader.sweep.emplace("");
      break;
    case StatusFile::kMetrics:
      reader.text = report::metrics(cache::stats_of(cache_));
      break;
    case StatusFile::kRequests:
      reader.text = requests_.json();
      break;
    case StatusFile::kRules:
      reader.text = report::rules_text(cache_.grouper.rules().text());
      break;
    case StatusFile::kStats:
      reader.text = report::stats_text(cache::stats_of(cache_), report::Style::kPlain);
      break;
    case StatusFile::kStatsJson:
      reader.text = report::stats_json(cache::stats_of(cache_));
      break;
  }
  return reader;
}

fuse_entry_param StatusFiles::entry(fuse_ino_t id) const {
  return {.ino = id, .attr = stat(id), .attr_timeout = kForever, .entry_timeout = kForever};
}

}  // namespace lrufs::fuse
