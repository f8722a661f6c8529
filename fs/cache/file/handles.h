#pragma once

#include <absl/container/node_hash_map.h>

#include "fs/cache/tree/open_file.h"

namespace lrufs::cache {

// One opendir().
struct DirectoryHandle {
  NodeRef node;
  // Names made after a listing began are left out, so that it ends however fast they come.
  std::uint64_t last_cookie = 0;
  bool has_begun = false;
};

// What is open, by the ids that the kernel was given.
template <typename T>
class HandleTable {
 public:
  // Gives null for an unknown id.
  T* find(HandleId id) {
    const auto found = handles_.find(id);
    return found != handles_.end() ? &found->second : nullptr;
  }

  HandleId next_id() { return HandleId{++last_id_}; }
  std::pair<const HandleId, T>& add(HandleId id) { return *handles_.try_emplace(id).first; }
  void erase(HandleId id) { handles_.erase(id); }

  [[nodiscard]] const absl::node_hash_map<HandleId, T>& all() const { return handles_; }
  [[nodiscard]] std::uint64_t last_id() const { return last_id_; }
  void skip_ids(std::uint64_t last) { last_id_ = last; }

 private:
  absl::node_hash_map<HandleId, T> handles_;
  std::uint64_t last_id_ = 0;
};

}  // namespace lrufs::cache
