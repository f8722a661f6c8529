#pragma once

#include <string>
#include <vector>

#include "fs/cache/persist/loader.h"
#include "fs/cache/persist/snapshot.h"

namespace lrufs::cache {

// A killed daemon's store lacks its last changes, while the kernel and its callers go on as if it
// had them. This compares the journal with what was loaded, and brings the three into line.
class Rollback {
 public:
  // Call once the store is loaded. It changes nothing.
  Rollback(const LiveState& live, std::string_view journal, NodeSet unfinished,
           const NodeSet& open_for_writing);

  // The files whose descriptors cannot go on.
  [[nodiscard]] const NodeSet& lost() const { return lost_; }
  // Gives those another id, and tells the kernel to drop what it may have wrong.
  void invalidate(std::string_view journal);
  // Call after the loader has removed unfinished files.
  void repair();

 private:
  struct Hole {
    InodeNumber parent{};
    bool is_noticed = false;  // its writer has it open, and so gets EIO
    std::string name;
    bool may_be_folder = false;
  };

  [[nodiscard]] bool is_behind(InodeNumber number, std::uint64_t commit) const;
  [[nodiscard]] Link* link_at(InodeNumber parent, std::string_view name) const;
  void add_holes(InodeNumber file, const NodeSet& open_for_writing);
  void compare_names(std::string_view journal, const NodeSet& open_for_writing);
  void repeat(const saved::Moved& move);
  void give_up_on_entry(const Hole& hole);

  LiveState live_;
  NodeSet lost_;
  NodeSet overwritten_;  // the store has the value from before an O_TRUNC
  std::vector<saved::Moved> moves_;
  std::vector<Name> stale_names_;
  std::vector<Hole> holes_;  // each is a name whose value the store never got whole
  std::vector<saved::Visit> banned_;
};

}  // namespace lrufs::cache
