#include "fs/cache/cache.h"
#include "fs/cache/calls/nodes.h"
#include "fs/cache/file/xattrs.h"
#include "fs/cache/inspect/space.h"
#include "fs/cache/remote/remote_cache.h"
#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

// A symlink's attachment is its target. `done` runs on any thread.
void read_xattrs(Parts& parts, const Node& node, Reply<Xattrs> done) {
  if (node.is_symlink()) return done(Xattrs({}));
  parts.io.read_attachment(node, [done = std::move(done)](const Result<std::string_view>& bytes) {
    done(bytes.map([](std::string_view attachment) { return Xattrs(attachment); }));
  });
}

Result<> save_xattrs(Parts& parts, InodeNumber number, const std::string& attachment) {
  return node_at(parts, number).and_then([&](const NodeRef& node) -> Result<> {
    if (node->is(FileState::kRemote)) return fail(EBUSY);
    parts.remover.hurry(*node);
    if (is_evicted(*node) && node->open_file() == nullptr) return fail(ENOENT);
    parts.store.put_attachment(number, attachment);
    node->has_attachment = !attachment.empty();
    node->metadata.ctime = now();
    parts.dirty.note_change(*node);
    return {};
  });
}

bool is_lost(Parts& parts, InodeNumber number, std::optional<HandleId> handle) {
  if (!handle || parts.files.find(*handle) != nullptr) return false;
  const Node* node = parts.tree.find(number);
  return node == nullptr || node->is_file();
}

}  // namespace

// Also for an evicted node: its open, not its stat, is what sends the kernel back to the name. A
// reader's handle comes with the call when it has met the end of the file.
Result<NodeInfo> Cache::attributes(InodeNumber number, std::optional<HandleId> handle) {
  if (is_lost(*parts_, number, handle)) return fail(EIO);
  return node_at(*parts_, number).and_then([&](const NodeRef& node) -> Result<NodeInfo> {
    if (handle && node->is_unreadable()) {
      const Handle* found = parts_->files.find(*handle);
      if (found != nullptr && !found->writing) return fail(EIO);
    }
    parts_->dependencies.seen(*node);
    return node_info_of(*parts_, *node);
  });
}

void Cache::set_attributes(InodeNumber number, std::optional<HandleId> handle,
                           const AttributeChanges& changes, const Caller& caller,
                           const Reply<NodeInfo>& reply) {
  if (is_lost(*parts_, number, handle)) return reply(fail(EIO));
  const auto work = [=, this](const Result<>& admitted) {
    reply(parts_->perform({.thread = caller.thread}, [&](Operation& operation) {
      return node_at(*parts_, number).and_then([&](const NodeRef& node) {
        Handle* found = handle && node->is_file() ? parts_->files.find(*handle) : nullptr;
        Result<> changed = admitted;
        if (admitted) {
          changed = parts_->files.set_attributes(*node, found, changes, caller);
        } else if (changes.size && found != nullptr) {
          changed = parts_->io.refuse(*node);
        }
        if (changes.size) operation.shield(*node);
        return changed.and_then([&] { return attributes(number, std::nullopt); });
      });
    }));
  };
  const auto kind = changes.size ? store::Change::kContents : store::Change::kMetadata;
  const Node* node = remote_ ? parts_->tree.find(number) : nullptr;
  if (node == nullptr || !node->is(FileState::kRemote)) return parts_->admit(kind, work);
  const Need need = changes.size == 0 ? Need::kName : Need::kValueIfSoon;
  remote_->download(*node, need, caller, [=, this](const Result<>& waited) {
    waited ? parts_->admit(kind, work) : reply(fail(waited.error()));
  });
}

void Cache::get_xattr(InodeNumber number, std::optional<std::string> name,
                      Reply<std::string> reply) {
  if (name && !Xattrs::is_supported(*name)) return reply(fail(EOPNOTSUPP));
  const Result<NodeRef> node = node_at(*parts_, number);
  if (!node) return reply(fail(node.error()));
  read_xattrs(
      *parts_, **node, [name = std::move(name), reply = std::move(reply)](const auto& read) {
        reply(
            read.and_then([&](const Xattrs& all) { return name ? all.get(*name) : all.names(); }));
      });
}

// The kernel holds the node locked, so no other change comes between the read and the write.
void Cache::set_xattr(InodeNumber number, std::string name, std::optional<std::string> value,
                      int flags, Reply<> reply) {
  if (!Xattrs::is_supported(name)) return reply(fail(EOPNOTSUPP));
  const Result<NodeRef> node = node_at(*parts_, number);
  if (!node) return reply(fail(node.error()));
  read_xattrs(*parts_, **node,
              [=, this, name = std::move(name), value = std::move(value),
               reply = std::move(reply)](Result<Xattrs> all) {
                const Result<> set =
                    all.and_then([&](Xattrs& read) { return read.set(name, value, flags); });
                if (!set) return reply(set);
                loop_.post([=, this, attachment = all->attachment()] {
                  parts_->change(store::Change::kMetadata, {.may_add = false}, reply,
                                 [=, this](Operation& /*operation*/) {
                                   return save_xattrs(*parts_, number, attachment);
                                 });
                });
              });
}

Space Cache::space(InodeNumber number) {
  parts_->backlog.catch_up();
  Node* node = parts_->tree.find(number);
  return space_at(*parts_, node != nullptr ? *node : parts_->tree.root());
}

}  // namespace lrufs::cache
