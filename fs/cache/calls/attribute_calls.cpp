#include "fs/cache/cache.h"
#include "fs/cache/calls/nodes.h"
#include "fs/cache/inspect/space.h"
#include "fs/cache/remote/remote_cache.h"

namespace lrufs::cache {
namespace {

// A symlink's attachment is its target. `done` runs on any thread.
void read_xattrs(Parts& parts, const Node& node, Reply<Xattrs> done) {
  if (node.is_symlink()) return done(Xattrs({}));
  auto join = [acls = std::string(parts.tree.folder_acls().of(node.number)),
               done = std::move(done)](const Result<std::string_view>& bytes) {
    done(bytes.map([&](std::string_view others) { return Xattrs(acls + std::string(others)); }));
  };
  parts.io.read_attachment(node, std::move(join));
}

// An access ACL sets the mode, and is kept only if it says more than that.
Result<> change_xattrs(Parts& parts, Node& node, Xattrs all, XattrChange change) {
  if (node.is(FileState::kRemote)) return fail(EBUSY);
  AttributeChanges attributes;
  if (change.name == kAccessAcl && change.value) {
    const Acl acl(*change.value);
    const mode_t replaced = ACCESSPERMS | (change.drops_setgid ? S_ISGID : 0);
    attributes.mode = (node.metadata.mode & ~replaced) | acl.mode();
    if (acl.is_plain()) change.value.reset();
  }
  if (Result<> set = all.set(change.name, change.value, change.flags); !set) return set;
  if (node.is_directory() && is_acl(change.name) && change.value &&
      !parts.tree.folder_acls().has_room_for(Xattrs(all).take_acls().attachment())) {
    return fail(ENOSPC);
  }
  return parts.files.set_attributes(node, nullptr, attributes, {}).map([&] {
    parts.tree.set_xattrs(node, std::move(all));
  });
}

Result<std::string> value_in(const Xattrs& all, const std::string& name, mode_t mode) {
  return all.get(name).map([&](const std::string& value) {
    if (name != kAccessAcl) return value;
    Acl acl(value);
    acl.set_mode(mode);
    return acl.attribute();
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
Result<NodeInfo> Cache::attributes(InodeNumber number, std::optional<HandleId> handle,
                                   const Caller& caller) {
  if (is_lost(*parts_, number, handle)) return fail(EIO);
  const Result<NodeRef> asked = node_on_path(*parts_, number, caller);
  return asked.and_then([&](const NodeRef& node) -> Result<NodeInfo> {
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

void Cache::get_xattr(InodeNumber number, std::optional<std::string> name, const Caller& caller,
                      Reply<std::string> reply) {
  if (name && !Xattrs::is_supported(*name)) return reply(fail(EOPNOTSUPP));
  const Result<NodeRef> node = node_on_path(*parts_, number, caller);
  if (!node) return reply(fail(node.error()));
  auto answer = [name = std::move(name), mode = (*node)->metadata.mode,
                 reply = std::move(reply)](const Result<Xattrs>& read) {
    reply(read.and_then(
        [&](const Xattrs& all) { return name ? value_in(all, *name, mode) : all.names(); }));
  };
  read_xattrs(*parts_, **node, std::move(answer));
}

// The kernel holds the node locked, so no other change comes between the read and the write.
void Cache::set_xattr(InodeNumber number, XattrChange change, Reply<> reply) {
  if (!Xattrs::is_supported(change.name)) return reply(fail(EOPNOTSUPP));
  const Result<NodeRef> node = node_at(*parts_, number);
  if (!node) return reply(fail(node.error()));
  auto write = [=, this, change = std::move(change),
                reply = std::move(reply)](const Result<Xattrs>& all) {
    if (!all) return reply(fail(all.error()));
    const auto work = [=, this](Operation& /*operation*/) {
      return node_at(*parts_, number).and_then([&](const NodeRef& found) {
        return change_xattrs(*parts_, *found, *all, change);
      });
    };
    loop_.post(
        [=, this] { parts_->change(store::Change::kMetadata, {.may_add = false}, reply, work); });
  };
  read_xattrs(*parts_, **node, std::move(write));
}

Space Cache::space(InodeNumber number) {
  parts_->backlog.catch_up();
  Node* node = parts_->tree.find(number);
  return space_at(*parts_, node != nullptr ? *node : parts_->tree.root());
}

}  // namespace lrufs::cache
