#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "fs/cache/evict/evictor.h"

namespace lrufs::cache {

// Why a change cannot be made.
struct Refusal {
  [[nodiscard]] int code() const;

  Cause cause = Cause::kNoRoom;
  std::uint64_t size = 0;  // that was asked for
  std::string reason;
};

// Says whether a change would fit the limits and quotas, once all that may be evicted has been.
// It evicts nothing.
class LimitCheck {
 public:
  struct Deps {
    policy::Rules& rules;
    Entries& entries;
    Accounts& accounts;
    FolderInference& inference;
    Grouper& grouper;
    Evictor& evictor;
    EventCounters& counters;
    RemovalHistory& history;
  };

  explicit LimitCheck(const Deps& deps) : deps_(deps) {}

  // For an open file: to grow to `size`, and to have what was written to it counted.
  std::optional<Refusal> growth(Node& file, std::uint64_t size);
  std::optional<Refusal> counting(Node& file);
  // For a node of this type, or for another name of a file if `mode` is 0.
  std::optional<Refusal> new_name(Place place, mode_t mode);
  // For a node that is to have this name, in place of `replaced` if that is not null. `linked` is
  // what `linked_bytes` gave.
  std::optional<Refusal> arrival(Node& node, Place place, Node* replaced, std::uint64_t linked);
  // What hard links beneath the node would add to its bytes under the quota of that name. None if a
  // file would have names under two quotas. `leaving` is the name that a rename takes away.
  std::optional<std::uint64_t> linked_bytes(const Node& node, const Link* leaving, Place place);
  // For a file that is fetched, and counted at once.
  std::optional<Refusal> new_file(Place place, std::uint64_t size);

  // Logs and counts a refusal of `path`, which is `node` or is in it.
  void report(const Node& node, std::string path, const Refusal& refusal);

 private:
  // Whether `fits` holds for the budget of each quota from `folder` up, and of the whole cache.
  // `more` is what would be added to them.
  template <typename Fits>
  bool has_room(Node* folder, const policy::Usage& more, Fits fits);
  [[nodiscard]] std::optional<Refusal> entry_size(Node* folder, std::uint64_t present,
                                                  std::uint64_t more) const;
  // The bytes that a quota must have room for at once if the node gets this name, outside any group
  // or stem.
  std::uint64_t room_needed(Node& node, Place place, std::uint64_t linked);
  std::uint64_t largest_group(const Node& directory, Place place);

  Deps deps_;
};

}  // namespace lrufs::cache
