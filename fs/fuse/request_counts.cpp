#include "fs/fuse/request_counts.h"

#include <fmt/format.h>
#include <linux/fuse.h>

#include <algorithm>
#include <cstring>

#include "fs/fuse/saved.h"
#include "fs/fuse/status_files.h"

namespace lrufs::fuse {
namespace {

constexpr auto kRequestNames = std::to_array<std::pair<fuse_opcode, const char*>>({
    {FUSE_LOOKUP, "lookup"},
    {FUSE_FORGET, "forget"},
    {FUSE_GETATTR, "getattr"},
    {FUSE_SETATTR, "setattr"},
    {FUSE_READLINK, "readlink"},
    {FUSE_SYMLINK, "symlink"},
    {FUSE_MKNOD, "mknod"},
    {FUSE_MKDIR, "mkdir"},
    {FUSE_UNLINK, "unlink"},
    {FUSE_RMDIR, "rmdir"},
    {FUSE_RENAME, "rename"},
    {FUSE_LINK, "link"},
    {FUSE_OPEN, "open"},
    {FUSE_READ, "read"},
    {FUSE_WRITE, "write"},
    {FUSE_STATFS, "statfs"},
    {FUSE_RELEASE, "release"},
    {FUSE_FSYNC, "fsync"},
    {FUSE_FLUSH, "flush"},
    {FUSE_OPENDIR, "opendir"},
    {FUSE_READDIRPLUS, "readdirplus"},
    {FUSE_RELEASEDIR, "releasedir"},
    {FUSE_FSYNCDIR, "fsyncdir"},
    {FUSE_CREATE, "create"},
    {FUSE_FALLOCATE, "fallocate"},
});

}  // namespace

void RequestCounts::add(const void* request) {
  fuse_in_header header{};
  std::memcpy(&header, request, sizeof header);
  if (StatusFiles::owns(header.nodeid)) return;
  if (header.opcode == FUSE_BATCH_FORGET) header.opcode = FUSE_FORGET;
  if (header.opcode == FUSE_RENAME2) header.opcode = FUSE_RENAME;
  if (header.opcode < by_opcode_.size()) ++by_opcode_[header.opcode];
  ++total_;
}

std::string RequestCounts::json() const {
  std::string text = "{\n";
  std::uint64_t other = total_;
  for (const auto& [opcode, name] : kRequestNames) {
    text += fmt::format("  \"{}\": {},\n", name, by_opcode_[opcode]);
    other -= by_opcode_[opcode];
  }
  return text + fmt::format("  \"other\": {}\n}}\n", other);
}

void RequestCounts::save(std::string& state) const {
  records::append(state, saved::RequestCounts{total_, {by_opcode_.begin(), by_opcode_.end()}});
}

void RequestCounts::restore(std::string_view state) {
  records::each<saved::RequestCounts>(state, [&](saved::RequestCounts counts) {
    total_ = counts.total;
    counts.by_opcode.resize(by_opcode_.size());
    std::ranges::copy(counts.by_opcode, by_opcode_.begin());
  });
}

}  // namespace lrufs::fuse
