#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_set.h>

#include <string_view>

#include "fs/cache/api/inheritance.h"
#include "fs/cache/persist/loader.h"
#include "fs/cache/persist/snapshot.h"

namespace lrufs::cache {

// Puts back what the last daemon left in a snapshot or a journal. It evicts nothing.
class Restorer {
 public:
  // The state must outlive it.
  Restorer(const LiveState& live, const Inheritance& inheritance);

  // The last daemon died, so the store may be behind what the kernel was told.
  [[nodiscard]] bool follows_crash() const { return !is_complete_; }
  // The files whose writers have yet to close them, and so will hear if they are lost.
  [[nodiscard]] NodeSet open_for_writing() const;

  // Call before the store is loaded. Gives what the loader must not clear away.
  Loader::Spared prepare();
  // Call once it is loaded. The handles of `lost` files stay unknown, and so get EIO.
  void restore(const NodeSet& lost);

 private:
  void restore_statistics();
  void restore_nodes();
  void restore_files(const NodeSet& lost);
  void restore_flux(Node& node, const saved::InFlux& flux);
  void restore_listings();
  void restore_watchers();
  void restore_processes();

  LiveState live_;
  std::string_view state_;
  bool is_complete_;
  saved::Totals totals_;
  absl::btree_map<HandleId, saved::File> files_;
  absl::btree_map<HandleId, saved::Listing> listings_;
  absl::flat_hash_set<HandleId> flushed_;
  NodeSet spared_unlinked_;
};

}  // namespace lrufs::cache
