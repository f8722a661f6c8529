#include "fs/fuse/listing.h"
#include "fs/fuse/request.h"

namespace lrufs::fuse {
namespace {

void on_opendir(fuse_req_t request, fuse_ino_t id, fuse_file_info* file) {
  if (StatusFiles::owns(id)) {
    fuse_reply_open(request, file);
    return;
  }
  Context& context = context_of(request);
  cache::Node& node = node_of(request, id);
  if (auto opened = context.cache.names.open_directory(node); !opened)
    return reply(request, opened);
  file->fh = ++context.last_listing;
  context.listings[file->fh] = {&node, node.directory().children.last_cookie()};
  if (fuse_reply_open(request, file) == 0) return;
  context.listings.erase(file->fh);
  context.cache.names.close_directory(node);
}

void on_readdirplus(fuse_req_t request, fuse_ino_t id, std::size_t size, off_t offset,
                    fuse_file_info* file) {
  if (StatusFiles::owns(id)) return context_of(request).status.list(request, offset, size);
  Context::OpenDirectory& open = context_of(request).listings.at(file->fh);
  const cache::Node& node = *open.node;
  const cache::Children& children = node.directory().children;
  if (offset == 0) open.last_cookie = children.last_cookie();

  Listing listing(request, size);
  const cache::Node& parent = node.links != nullptr ? *node.links->parent : node;
  listing.add_dots(offset, static_cast<ino_t>(node.number), static_cast<ino_t>(parent.number));
  const auto first = children.after(offset);
  auto next = first;
  for (; next != children.end() && (*next)->cookie <= open.last_cookie; ++next) {
    if (!listing.add((*next)->name(), entry_of(*(*next)->node), (*next)->cookie)) break;
  }
  if (!listing.send()) return;
  for (auto link = first; link != next; ++link) cache::Tree::looked_up(*(*link)->node);
}

void on_releasedir(fuse_req_t request, fuse_ino_t id, fuse_file_info* file) {
  if (!StatusFiles::owns(id)) {
    Context& context = context_of(request);
    const auto open = context.listings.extract(file->fh);
    context.cache.names.close_directory(*open.mapped().node);
  }
  reply(request, {});
}

}  // namespace

void add_directory_handlers(fuse_lowlevel_ops& handlers) {
  handlers.opendir = on_opendir;
  handlers.readdirplus = on_readdirplus;
  handlers.releasedir = on_releasedir;
}

}  // namespace lrufs::fuse
