#include "fs/cache/remote/uploads.h"

namespace lrufs::cache {
namespace {

bool is_ready_to_send(const Node& node) {
  return node.is_file() && node.is(FileState::kComplete) && !node.edited;
}

}  // namespace

bool is_shared_name(const policy::Rules& rules, Place place) {
  const policy::FolderRole& folder = place.parent.directory().role();
  return !folder.in_group && !folder.kept && rules.file(folder.scope, place.name).share;
}

void Uploads::send_file(const Node& node) {
  if (!is_ready_to_send(node)) return;
  for (const Link* link = node.links; link != nullptr; link = link->next) send(*link);
}

void Uploads::send(const Link& link) {
  const Node& node = *link.node;
  if (!is_ready_to_send(node) || !is_shared_name(parts_.rules, {*link.parent, link.name()})) return;
  if (&link != node.links && (is_kept(node) || is_beneath_pin(node))) return;
  const std::string path = path_of(*link.parent, link.name());
  // It runs on the tier's threads, which must not touch a node.
  auto source = [this, path, number = node.number](std::uint64_t offset, std::size_t length,
                                                   std::string& bytes) {
    return parts_.loop.await(
        [&](const Done& done) { read(path, number, offset, length, bytes, done); });
  };
  tier_.upload(path, {{node.bytes(), node.metadata.mode & 0777}, std::move(source)});
}

void Uploads::read(const std::string& path, InodeNumber number, std::uint64_t offset,
                   std::size_t length, std::string& bytes, const Done& done) {
  Node* node = parts_.tree.find(path);
  if (node == nullptr || is_evicted(*node)) return done(fail(ENOENT));
  if (node->number != number || !is_ready_to_send(*node) || offset + length > node->bytes()) {
    return done(fail(ECANCELED));
  }
  parts_.io.read(*node, offset, length, [&bytes, done](const Result<Pieces>& read) {
    done(read.map([&](Pieces pieces) {
      for (const std::string_view piece : pieces) bytes += piece;
    }));
  });
}

}  // namespace lrufs::cache
