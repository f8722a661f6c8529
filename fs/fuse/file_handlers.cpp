#include "fs/fuse/request.h"

namespace lrufs::fuse {
namespace {

cache::Handle& handle_of(const fuse_file_info* file) {
  return at_address<cache::Handle>(file->fh);
}

fuse_file_info file_info_of(const cache::Handle& handle) {
  fuse_file_info file{};
  file.fh = reinterpret_cast<std::uint64_t>(&handle);
  file.keep_cache = 1;
  file.direct_io = handle.direct;
#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 11)
  file.noflush = !handle.writing;
#endif
  return file;
}

void on_create(fuse_req_t request, fuse_ino_t parent, const char* name, mode_t mode,
               fuse_file_info* file) {
  if (StatusFiles::owns(parent, name)) return reply(request, fail(EROFS));
  cache::Files& files = cache_of(request).files;
  const auto handle =
      files.create({node_of(request, parent), name}, mode, file->flags, caller_of(request));
  if (!handle) return reply(request, fail(handle.error()));
  const fuse_entry_param entry = entry_of(*(*handle)->node);
  const fuse_file_info opened = file_info_of(**handle);
  if (fuse_reply_create(request, &entry, &opened) != 0) return files.release(**handle);
  cache::Tree::looked_up(*(*handle)->node);
}

// libfuse holds the request's lock here, so the reply must come afterwards.
void on_interrupt(fuse_req_t request, void* ticket) {
  cache::Cache& cache = cache_of(request);
  cache.loop.post([&cache, ticket] {
    cache.turns.interrupt(cache::Turns::Ticket{reinterpret_cast<std::uintptr_t>(ticket)});
  });
}

void on_open(fuse_req_t request, fuse_ino_t id, fuse_file_info* file) {
  if (StatusFiles::owns(id)) return context_of(request).status.open(request, id, *file);
  if (const cache::Node& node = node_of(request, id); node.remote) {
    return after_fetch(request, node, (file->flags & O_TRUNC) != 0 ? Need::kName : Need::kValue,
                       [=, kept = *file]() mutable { on_open(request, id, &kept); });
  }
  cache::Files& files = cache_of(request).files;
  const auto opened = [request, &files](const Result<cache::Handle*>& handle) {
    if (!handle) return reply(request, fail(handle.error()));
    const fuse_file_info info = file_info_of(**handle);
    if (fuse_reply_open(request, &info) != 0) files.release(**handle);
  };
  const auto ticket = files.open(node_of(request, id), file->flags, caller_of(request), opened);
  if (!ticket) return;
  fuse_req_interrupt_func(request, on_interrupt,
                          &at_address<char>(static_cast<std::uintptr_t>(*ticket)));
}

void on_read(fuse_req_t request, fuse_ino_t id, std::size_t size, off_t offset,
             fuse_file_info* file) {
  if (StatusFiles::owns(id)) return context_of(request).status.read(request, *file, offset, size);
  cache_of(request).contents.read(node_of(request, id), offset, size,
                                  [request](const Result<std::string_view>& bytes) {
                                    if (!bytes) return reply(request, fail(bytes.error()));
                                    fuse_reply_buf(request, bytes->data(), bytes->size());
                                  });
}

void on_write(fuse_req_t request, fuse_ino_t /*id*/, const char* bytes, std::size_t size,
              off_t offset, fuse_file_info* file) {
  const auto written = [request, size](const Result<>& result) {
    if (!result) return reply(request, result);
    fuse_reply_write(request, size);
  };
  cache_of(request).contents.write(handle_of(file), caller_of(request), offset, {bytes, size},
                                   written);
}

void on_fallocate(fuse_req_t request, fuse_ino_t /*id*/, int mode, off_t offset, off_t length,
                  fuse_file_info* file) {
  cache::Contents& contents = cache_of(request).contents;
  contents.in_turn([=, &contents, &handle = handle_of(file)](const Result<>& turn) {
    reply(request, turn ? contents.allocate(handle, mode, offset, length) : turn);
  });
}

void on_flush(fuse_req_t request, fuse_ino_t id, fuse_file_info* file) {
  if (StatusFiles::owns(id)) return reply(request, {});
  cache_of(request).files.flush(handle_of(file), caller_of(request), reply_later(request));
}

void on_fsync(fuse_req_t request, fuse_ino_t id, int /*data_only*/, fuse_file_info* /*file*/) {
  if (StatusFiles::owns(id)) return reply(request, {});
  cache_of(request).files.fsync(node_of(request, id), reply_later(request));
}

void on_release(fuse_req_t request, fuse_ino_t id, fuse_file_info* file) {
  if (StatusFiles::owns(id)) {
    context_of(request).status.release(*file);
  } else {
    cache_of(request).files.release(handle_of(file));
  }
  reply(request, {});
}

}  // namespace

void add_file_handlers(fuse_lowlevel_ops& handlers) {
  handlers.create = on_create;
  handlers.open = on_open;
  handlers.read = on_read;
  handlers.write = on_write;
  handlers.fallocate = on_fallocate;
  handlers.flush = on_flush;
  handlers.fsync = on_fsync;
  handlers.fsyncdir = on_fsync;
  handlers.release = on_release;
}

}  // namespace lrufs::fuse
