#include <cstdio>
#include <span>

#include "fs/fuse/request.h"

namespace lrufs::fuse {
namespace {

// Fails for a name in .lrufs, and for that name itself.
Result<cache::Place> place_of(fuse_req_t request, fuse_ino_t parent, const char* name) {
  if (StatusFiles::owns(parent, name)) return fail(EROFS);
  return cache::Place{node_of(request, parent), name};
}

void reply_absent(fuse_req_t request, double seconds) {
  cache_of(request).files.saw_miss(caller_of(request).thread);
  const fuse_entry_param absent{.ino = 0, .entry_timeout = seconds};
  fuse_reply_entry(request, &absent);
}

void on_lookup(fuse_req_t request, fuse_ino_t parent, const char* name) {
  if (StatusFiles::owns(parent, name))
    return context_of(request).status.lookup(request, parent, name);
  const auto link = cache::Names::lookup({node_of(request, parent), name});
  if (link && *link != nullptr) return reply_entry(request, *(*link)->node);
  if (!link) {
    cache_of(request).files.saw_miss(caller_of(request).thread);
    return reply(request, fail(link.error()));
  }
  cache::Sharing* sharing = cache_of(request).sharing.get();
  if (sharing == nullptr) return reply_absent(request, kForever);
  sharing->lookup({node_of(request, parent), name}, [request](cache::Node* node) {
    if (node == nullptr) return reply_absent(request, cache::Sharing::kKernelMemorySeconds);
    reply_entry(request, *node);
  });
}

void on_forget_multi(fuse_req_t request, std::size_t count, fuse_forget_data* forgotten) {
  for (const fuse_forget_data& item : std::span(forgotten, count)) {
    if (StatusFiles::owns(item.ino)) continue;
    const cache::NodeRef node(&node_of(request, item.ino));
    cache_of(request).tree.forget(*node, item.nlookup);
    if (node->remote) cache_of(request).sharing->offers().review(*node);
  }
  fuse_reply_none(request);
}

void on_forget(fuse_req_t request, fuse_ino_t id, std::uint64_t count) {
  fuse_forget_data item{id, count};
  on_forget_multi(request, 1, &item);
}

void make(fuse_req_t request, fuse_ino_t parent, const char* name, const cache::NewNode& what) {
  const auto node = place_of(request, parent, name).and_then([&](cache::Place place) {
    return cache_of(request).names.make(place, what, caller_of(request));
  });
  if (!node) return reply(request, fail(node.error()));
  reply_entry(request, **node);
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
  const auto target = cache_of(request).names.read_symlink(node_of(request, id));
  if (!target) return reply(request, fail(target.error()));
  fuse_reply_buf(request, target->data(), target->size());
}

void on_link(fuse_req_t request, fuse_ino_t id, fuse_ino_t parent, const char* name) {
  if (StatusFiles::owns(id)) return reply(request, fail(EROFS));
  cache::Node& node = node_of(request, id);
  if (node.remote) {
    return after_fetch(request, node, Need::kValueSoon, [=, kept = std::string(name)] {
      on_link(request, id, parent, kept.c_str());
    });
  }
  const auto linked = place_of(request, parent, name).and_then([&](cache::Place place) {
    return cache_of(request).names.link(node, place, caller_of(request));
  });
  if (!linked) return reply(request, linked);
  reply_entry(request, node);
}

void on_remove(fuse_req_t request, fuse_ino_t parent, const char* name) {
  reply(request, place_of(request, parent, name).and_then([&](cache::Place place) -> Result<> {
    cache::Sharing* sharing = cache_of(request).sharing.get();
    if (sharing != nullptr && sharing->remove(place)) return {};
    return cache_of(request).names.remove(place);
  }));
}

void on_rename(fuse_req_t request, fuse_ino_t parent, const char* name, fuse_ino_t new_parent,
               const char* new_name, unsigned flags) {
  if ((flags & ~(RENAME_NOREPLACE | RENAME_EXCHANGE)) != 0) return reply(request, fail(EINVAL));
  const auto from = place_of(request, parent, name);
  const auto to = place_of(request, new_parent, new_name);
  if (!from || !to) return reply(request, fail(EROFS));
  cache::Rename how = cache::Rename::kReplace;
  if (flags == RENAME_NOREPLACE) how = cache::Rename::kNoReplace;
  if (flags == RENAME_EXCHANGE) how = cache::Rename::kExchange;
  cache::Sharing* sharing = cache_of(request).sharing.get();
  if (const cache::Node* remote = sharing ? sharing->needed_for(*from, *to, how) : nullptr) {
    return after_fetch(request, *remote, Need::kValueSoon,
                       [=, old = std::string(name), next = std::string(new_name)] {
                         on_rename(request, parent, old.c_str(), new_parent, next.c_str(), flags);
                       });
  }
  reply(request, cache_of(request).names.rename(*from, *to, how, caller_of(request)));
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
