#include <vector>

#include "fs/fuse/listing.h"
#include "fs/fuse/request.h"

namespace lrufs::fuse {
namespace {

void on_opendir(fuse_req_t request, fuse_ino_t id, fuse_file_info* file) {
  if (StatusFiles::owns(id)) {
    fuse_reply_open(request, file);
    return;
  }
  cache::Cache& cache = cache_of(request);
  const Result<cache::HandleId> handle =
      cache.open_directory(number_of(request, id), caller_of(request));
  if (!handle) return reply(request, fail(handle.error()));
  file->fh = static_cast<std::uint64_t>(*handle);
  if (fuse_reply_open(request, file) != 0) cache.release_directory(*handle);
}

void on_readdirplus(fuse_req_t request, fuse_ino_t id, std::size_t size, off_t offset,
                    fuse_file_info* file) {
  if (StatusFiles::owns(id)) return context_of(request).status.list(request, offset, size);
  cache::Cache& cache = cache_of(request);
  Listing listing(request, size);
  std::vector<cache::InodeNumber> given;
  const auto add = [&](std::string_view name, const cache::NodeInfo& node, std::uint64_t cookie) {
    const bool fits = listing.add(name, entry_of(request, node), cookie);
    if (fits && cookie > cache::kDotDotCookie) given.push_back(node.number);
    return fits;
  };
  if (const Result<> listed = cache.list(handle_of(file), offset, add); !listed) {
    return reply(request, listed);
  }
  if (listing.send()) return;
  for (const cache::InodeNumber number : given) cache.forget(number, 1);
}

void on_fsyncdir(fuse_req_t request, fuse_ino_t /*id*/, int /*data_only*/,
                 fuse_file_info* /*file*/) {
  cache_of(request).sync_directory(reply_to(request));
}

void on_releasedir(fuse_req_t request, fuse_ino_t id, fuse_file_info* file) {
  if (!StatusFiles::owns(id)) cache_of(request).release_directory(handle_of(file));
  reply(request, {});
}

}  // namespace

void add_directory_handlers(fuse_lowlevel_ops& handlers) {
  handlers.opendir = on_opendir;
  handlers.readdirplus = on_readdirplus;
  handlers.fsyncdir = on_fsyncdir;
  handlers.releasedir = on_releasedir;
}

}  // namespace lrufs::fuse
