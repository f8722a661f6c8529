#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "fs/cache/admin.h"
#include "fs/cache/inspect/inspect.h"

namespace lrufs::cache {

// One `clear`, a step at a time. It evicts the entries, and then removes the folders that eviction
// has emptied, which a tool could take for values. Any thread may make or destroy it.
class Clearing {
 public:
  Clearing(Parts& parts, InodeNumber top, ClearRequest request, Access access)
      : parts_(parts),
        top_(top),
        request_(std::move(request)),
        access_(std::move(access)),
        entries_(parts, top) {}

  // False if all is done.
  bool step();

  [[nodiscard]] const Cleared& totals() const { return totals_; }
  // Those since the last call.
  std::vector<EntryInfo> take_victims() { return std::exchange(victims_, {}); }

 private:
  void visit(Item& entry);
  void remove_if_emptied(Node& directory);

  Parts& parts_;
  InodeNumber top_;
  ClearRequest request_;
  Access access_;
  EntryWalk entries_;
  std::optional<std::uint64_t> survivors_;  // the remover's count when this pass began
  int passes_left_ = 8;
  std::optional<TreeWalk<>> folders_;
  Cleared totals_;
  std::vector<EntryInfo> victims_;
};

}  // namespace lrufs::cache
