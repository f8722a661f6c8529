#include "fs/cache/evict/quota_links.h"

#include <absl/container/flat_hash_set.h>

#include <vector>

namespace lrufs::cache {
namespace {

// About what can be looked at without holding up other requests.
constexpr std::size_t kMostNames = 100'000;

const Directory* quota_of(const Link& link) {
  Directory& folder = link.parent->directory();
  return folder.facts->in_quota ? Accounts::quota_at(&folder) : nullptr;
}

// The files with several names that are under the same quota as `folder`.
std::optional<absl::flat_hash_set<const Node*>> linked_files_in(const Directory& folder) {
  absl::flat_hash_set<const Node*> files;
  std::size_t names = 0;
  for (std::vector pending{&folder}; !pending.empty();) {
    const Directory& next = *pending.back();
    pending.pop_back();
    if (next.sums().linked_names == 0 || (next.facts->has_quota() && &next != &folder)) continue;
    for (const Link* link : next.children) {
      const Node& node = *link->node;
      if (node.is_directory()) pending.push_back(&node.directory());
      names += node.facts->names > 1 && files.insert(&node).second ? node.facts->names : 1U;
      if (names > kMostNames) return std::nullopt;
    }
  }
  return files;
}

}  // namespace

bool would_span_quotas(const Node& file, const Link* leaving, const Directory& quota) {
  for (const Link* link = file.links; link != nullptr; link = link->next) {
    if (const Directory* other = link != leaving ? quota_of(*link) : nullptr)
      return other != &quota;
  }
  return false;
}

std::optional<std::uint64_t> bytes_linked_into(const Directory& folder, const Directory& quota) {
  const auto files = linked_files_in(folder);
  if (!files) return std::nullopt;
  std::uint64_t bytes = 0;
  for (const Node* file : *files) {
    for (const Link* link = file->links; link != nullptr; link = link->next) {
      const Directory* other = quota_of(*link);
      if (other != nullptr && other != &quota && !is_within(*link->parent, folder.node())) {
        return std::nullopt;
      }
    }
    if (!is_within(*file, folder.node()) && quota_of(*file->links) == nullptr)
      bytes += file->bytes();
  }
  return bytes;
}

}  // namespace lrufs::cache
