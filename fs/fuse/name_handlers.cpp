#include <cstdio>
#include <span>

#include "fs/fuse/request.h"

namespace lrufs::fuse {
namespace {

void reply_found(fuse_req_t request, const std::optional<cache::NodeInfo>& node) {
  if (node) return reply_entry(request, *node);
  const bool may_appear = cache_of(request).config().remote.has_value();
  const fuse_entry_param absent{.ino = 0, .entry_timeout = may_appear ? kRemoteSeconds : kForever};
  fuse_reply_entry(request, &absent);
}

void on_lookup(fuse_req_t request, fuse_ino_t parent, const char* name) {
  if (StatusFiles::owns(parent, name)) {
    return context_of(request).status.lookup(request, parent, name);
  }
  cache_of(request).lookup(number_of(request, parent), name, caller_of(request),
                           reply_to(request, reply_found));
}

void on_forget_multi(fuse_req_t request, std::size_t count, fuse_forget_data* forgotten) {
  for (const fuse_forget_data& item : std::span(forgotten, count)) {
    cache_of(request).forget(number_of(request, item.ino), item.nlookup);
  }
  fuse_reply_none(request);
}

void on_forget(fuse_req_t request, fuse_ino_t id, std::uint64_t count) {
  fuse_forget_data item{id, count};
  on_forget_multi(request, 1, &item);
}

void make(fuse_req_t request, fuse_ino_t parent, const char* name, cache::NewNode what) {
  if (StatusFiles::owns(parent, name)) return reply(request, fail(EROFS));
  cache_of(request).make({number_of(request, parent), name}, std::move(what), caller_of(request),
                         reply_to(request, reply_entry));
}

void on_mknod(fuse_req_t request, fuse_ino_t parent, const char* name, mode_t mode, dev_t rdev) {
  make(request, parent, name, {.mode = mode, .rdev = static_cast<std::uint32_t>(rdev)});
}

void on_mkdir(fuse_req_t request, fuse_ino_t parent, const char* name, mode_t mode) {
  make(request, parent, name, {.mode = S_IFDIR | mode});
}

void on_symlink(fuse_req_t request, const char* target, fuse_ino_t parent, const char* name) {
  make(request, parent, name, {.mode = S_IFLNK | 0777, .target = target});
}

void on_readlink(fuse_req_t request, fuse_ino_t id) {
  cache_of(request).read_link(number_of(request, id), caller_of(request),
                              reply_to(request, reply_bytes));
}

void on_link(fuse_req_t request, fuse_ino_t id, fuse_ino_t parent, const char* name) {
  if (StatusFiles::owns(id) || StatusFiles::owns(parent, name)) return reply(request, fail(EROFS));
  cache_of(request).link(number_of(request, id), {number_of(request, parent), name},
                         caller_of(request), reply_to(request, reply_entry));
}

void on_remove(fuse_req_t request, fuse_ino_t parent, const char* name) {
  if (StatusFiles::owns(parent, name)) return reply(request, fail(EROFS));
  cache_of(request).remove({number_of(request, parent), name}, reply_to(request));
}

void on_rename(fuse_req_t request, fuse_ino_t parent, const char* name, fuse_ino_t new_parent,
               const char* new_name, unsigned flags) {
  if ((flags & ~(RENAME_NOREPLACE | RENAME_EXCHANGE)) != 0) return reply(request, fail(EINVAL));
  if (StatusFiles::owns(parent, name) || StatusFiles::owns(new_parent, new_name)) {
    return reply(request, fail(EROFS));
  }
  cache::Rename how = cache::Rename::kReplace;
  if (flags == RENAME_NOREPLACE) how = cache::Rename::kNoReplace;
  if (flags == RENAME_EXCHANGE) how = cache::Rename::kExchange;
  cache_of(request).rename({number_of(request, parent), name},
                           {number_of(request, new_parent), new_name}, how, caller_of(request),
                           reply_to(request));
}

}  // namespace

void add_name_handlers(fuse_lowlevel_ops& handlers) {
  handlers.lookup = on_lookup;
  handlers.forget = on_forget;
  handlers.forget_multi = on_forget_multi;
  handlers.mknod = on_mknod;
  handlers.mkdir = on_mkdir;
  handlers.symlink = on_symlink;
  handlers.readlink = on_readlink;
  handlers.link = on_link;
  handlers.unlink = on_remove;
  handlers.rmdir = on_remove;
  handlers.rename = on_rename;
}

}  // namespace lrufs::fuse
