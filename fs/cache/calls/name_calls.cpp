#include "fs/cache/cache.h"
#include "fs/cache/calls/nodes.h"
#include "fs/cache/remote/remote_cache.h"

namespace lrufs::cache {
namespace {

// Does a rename, or with an empty `to` a removal, and notes it in the journal if it works.
template <typename Move>
auto journaled(Parts& parts, Place from, const Name& to, Move move) {
  const Link* link = parts.journal.is_on() ? parts.tree.find(from) : nullptr;
  if (link == nullptr) return move();
  saved::Moved moved{link->node->number,
                     {from.parent.number, std::string(from.name)},
                     to,
                     parts.store.commit_number()};
  auto result = move();
  if (result) parts.journal.add_change(std::move(moved));
  return result;
}

}  // namespace

void Cache::lookup(InodeNumber parent, std::string_view name, const Caller& caller,
                   Reply<std::optional<NodeInfo>> reply) {
  const Result<Place> place = place_on_path(*parts_, parent, name, caller);
  if (!place) return reply(fail(place.error()));
  const Result<Link*> link = parts_->names.lookup(*place);
  auto found = [this, thread = caller.thread, reply = std::move(reply)](const Result<Node*>& node) {
    if (node && *node != nullptr) return reply(hand_out(*parts_, **node));
    parts_->retries.remove(thread);
    reply(node.map([](Node* /*none*/) { return std::optional<NodeInfo>(); }));
  };
  if (link && *link == nullptr && remote_) return remote_->lookup(*place, std::move(found));
  found(link.map([](const Link* named) { return named != nullptr ? named->node : nullptr; }));
}

void Cache::forget(InodeNumber number, std::uint64_t count) {
  const NodeRef node = parts_->tree.find(number);
  if (!node) return;
  parts_->tree.forget(*node, count);
  if (node->is(FileState::kRemote)) remote_->forgotten(*node);
}

void Cache::make(Name name, NewNode what, const Caller& caller, Reply<NodeInfo> reply) {
  parts_->change(
      store::Change::kMetadata, {.thread = caller.thread}, std::move(reply),
      [=, this, name = std::move(name), what = std::move(what)](Operation& operation) {
        return place_at(*parts_, name)
            .and_then([&](Place place) { return parts_->names.make(place, what, caller); })
            .map([&](const NodeRef& node) {
              operation.shield(*node);
              return hand_out(*parts_, *node);
            });
      });
}

void Cache::link(InodeNumber number, Name name, const Caller& caller, Reply<NodeInfo> reply) {
  const Result<NodeRef> node = node_at(*parts_, number);
  if (!node) return reply(fail(node.error()));
  if ((*node)->is(FileState::kRemote)) {
    return remote_->download(**node, Need::kValueSoon, caller, [=, this](const Result<>& waited) {
      waited ? link(number, name, caller, reply) : reply(fail(waited.error()));
    });
  }
  parts_->change(
      store::Change::kMetadata, {.thread = caller.thread}, std::move(reply),
      [=, this, file = *node, name = std::move(name)](Operation& operation) {
        return place_at(*parts_, name)
            .and_then([&](Place place) { return parts_->names.link(*file, place, caller); })
            .map([&] {
              operation.shield(*file);
              return hand_out(*parts_, *file);
            });
      });
}

void Cache::remove(Name name, Reply<> reply) {
  parts_->change(store::Change::kMetadata, {.may_add = false}, std::move(reply),
                 [this, name = std::move(name)](Operation& /*operation*/) {
                   return place_at(*parts_, name).and_then([&](Place place) -> Result<> {
                     if (remote_ && remote_->remove(place)) return {};
                     return journaled(*parts_, place, {},
                                      [&] { return parts_->names.remove(place); });
                   });
                 });
}

void Cache::rename(Name from, Name to, Rename how, const Caller& caller, Reply<> reply) {
  if (const Node* needed = remote_ ? remote_->needed_for(from, to, how) : nullptr) {
    return remote_->download(*needed, Need::kValueSoon, caller, [=, this](const Result<>& waited) {
      waited ? rename(from, to, how, caller, reply) : reply(waited);
    });
  }
  auto work = [=, this, from = std::move(from),
               to = std::move(to)](Operation& operation) -> Result<> {
    const Result<Place> source = place_at(*parts_, from);
    const Result<Place> target = place_at(*parts_, to);
    if (!source || !target) return fail(source ? target.error() : source.error());
    const auto move = [&] { return parts_->names.rename(*source, *target, how, caller); };
    return (how == Rename::kExchange ? move() : journaled(*parts_, *source, to, move))
        .map([&](const NodeRef& node) { operation.shield(*node); });
  };
  parts_->change(store::Change::kMetadata, {.thread = caller.thread}, std::move(reply),
                 std::move(work));
}

void Cache::read_link(InodeNumber number, const Caller& caller, Reply<std::string_view> reply) {
  const Result<NodeRef> node = node_on_path(*parts_, number, caller);
  const Result<> used = parts_->perform({.may_add = false}, [&](Operation& /*operation*/) {
    return node.and_then([&](const NodeRef& at) { return parts_->names.use_symlink(*at); });
  });
  if (!used) return reply(fail(used.error()));
  if (const std::string* target = (*node)->target()) return reply(*target);
  if (!(*node)->has_attachment) return reply(fail(ENOENT));
  parts_->io.read_attachment(**node, std::move(reply));
}

}  // namespace lrufs::cache
