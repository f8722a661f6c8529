#include <absl/container/inlined_vector.h>
#include <sys/uio.h>
#include <unistd.h>

#include "fs/fuse/request.h"
#include "fs/fuse/workarounds.h"

namespace lrufs::fuse {
namespace {

// All reads and writes go through the page cache, so no reader ever has a page that is stale.
fuse_file_info file_info_of(const cache::Opened& opened) {
  fuse_file_info file{};
  file.fh = static_cast<std::uint64_t>(opened.handle);
  file.keep_cache = 1;
#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 11)
  file.noflush = !opened.may_fail_at_close;
#endif
  return file;
}

void reply_created(fuse_req_t request, const cache::Opened& opened) {
  cache::Cache& cache = cache_of(request);
  const fuse_entry_param entry = entry_of(request, opened.node);
  const fuse_file_info file = file_info_of(opened);
  if (fuse_reply_create(request, &entry, &file) == 0) return;
  cache.release(opened.handle);
  cache.forget(opened.node.number, 1);
}

void reply_opened(fuse_req_t request, const cache::Opened& opened) {
  cache::Cache& cache = cache_of(request);
  const fuse_file_info file = file_info_of(opened);
  if (fuse_reply_open(request, &file) != 0) cache.release(opened.handle);
}

void reply_pieces(fuse_req_t request, Pieces pieces) {
  absl::InlinedVector<iovec, 32> parts;
  for (const std::string_view piece : pieces) {
    parts.push_back({const_cast<char*>(piece.data()), piece.size()});
  }
  fuse_reply_iov(request, parts.data(), static_cast<int>(parts.size()));
}

void on_create(fuse_req_t request, fuse_ino_t parent, const char* name, mode_t mode,
               fuse_file_info* file) {
  if (StatusFiles::owns(parent, name)) return reply(request, fail(EROFS));
  cache_of(request).create({number_of(request, parent), name == kTmpfileName ? "" : name}, mode,
                           file->flags, caller_of(request), reply_to(request, reply_created));
}

// libfuse holds the request's lock here, so the reply must come afterwards.
void on_interrupt(fuse_req_t request, void* ticket) {
  cache::Cache& cache = cache_of(request);
  cache.loop().post([&cache, ticket] {
    cache.interrupt(cache::Ticket{reinterpret_cast<std::uintptr_t>(ticket)});
  });
}

void on_open(fuse_req_t request, fuse_ino_t id, fuse_file_info* file) {
  if (StatusFiles::owns(id)) return context_of(request).status.open(request, id, *file);
  const auto waiting = [request](cache::Ticket ticket) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    fuse_req_interrupt_func(request, on_interrupt, reinterpret_cast<void*>(ticket));
  };
  Context& context = context_of(request);
  const auto opened = repeatable_reply_to(request, reply_opened, context.cache.config().wait);
  cache::Caller caller = caller_of(request);
  caller.drops_privileges = (file->flags & O_TRUNC) != 0 && user_of(request) != 0;
  context.cache.open(number_of(request, id), file->flags, caller, opened, waiting);
}

void on_read(fuse_req_t request, fuse_ino_t id, std::size_t size, off_t offset,
             fuse_file_info* file) {
  if (StatusFiles::owns(id))
    return context_of(request).status.read(request, id, file->fh, offset, size);
  cache_of(request).read(handle_of(file), offset, size, reply_to(request, reply_pieces));
}

void on_lseek(fuse_req_t request, fuse_ino_t id, off_t offset, int whence, fuse_file_info* file) {
  if (StatusFiles::owns(id)) return reply(request, fail(EINVAL));
  if (offset < 0) return reply(request, fail(ENXIO));
  const auto send = [](fuse_req_t to, std::uint64_t at) {
    fuse_reply_lseek(to, static_cast<off_t>(at));
  };
  cache_of(request).seek(handle_of(file), offset,
                         whence == SEEK_DATA ? store::Seek::kData : store::Seek::kHole,
                         reply_to(request, send));
}

void on_write(fuse_req_t request, fuse_ino_t /*id*/, const char* bytes, std::size_t size,
              off_t offset, fuse_file_info* file) {
  const auto written = [size](fuse_req_t to) { fuse_reply_write(to, size); };
  cache_of(request).write(handle_of(file), caller_of(request), offset, {bytes, size},
                          reply_to(request, written));
}

void on_fallocate(fuse_req_t request, fuse_ino_t /*id*/, int mode, off_t offset, off_t length,
                  fuse_file_info* file) {
  cache::Caller caller = caller_of(request);
  caller.drops_privileges = user_of(request) != 0;
  cache_of(request).allocate(handle_of(file), caller, mode, offset, length, reply_to(request));
}

void on_flush(fuse_req_t request, fuse_ino_t id, fuse_file_info* file) {
  if (StatusFiles::owns(id)) return reply(request, {});
  cache_of(request).flush(handle_of(file), caller_of(request), reply_to(request));
}

void on_fsync(fuse_req_t request, fuse_ino_t id, int /*data_only*/, fuse_file_info* file) {
  if (StatusFiles::owns(id)) return reply(request, {});
  cache_of(request).sync(handle_of(file), reply_to(request));
}

void on_release(fuse_req_t request, fuse_ino_t id, fuse_file_info* file) {
  if (StatusFiles::owns(id)) {
    context_of(request).status.release(file->fh);
  } else {
    cache_of(request).release(handle_of(file));
  }
  reply(request, {});
}

}  // namespace

void add_file_handlers(fuse_lowlevel_ops& handlers) {
  handlers.create = on_create;
  handlers.open = on_open;
  handlers.read = on_read;
  handlers.lseek = on_lseek;
  handlers.write = on_write;
  handlers.fallocate = on_fallocate;
  handlers.flush = on_flush;
  handlers.fsync = on_fsync;
  handlers.release = on_release;
}

}  // namespace lrufs::fuse
