#pragma once

#include <optional>

#include "fs/cache/entry/dependencies.h"
#include "fs/cache/entry/tiers.h"

namespace lrufs::cache {

// Who wants room, which decides whom running programs are protected from.
struct Demand {
  enum class Kind {
    kWrite,
    kCommand,  // it goes by the plain order
    kDisk,     // it would rather stay unmet than take what a program holds
  };

  Kind kind = Kind::kWrite;
  pid_t process = 0;  // whose own folders and entries are not spared
  NodeRef by;         // what has grown, if anything
  std::uint64_t disk_capacity = policy::kUnlimited;
};

// One step toward room.
struct Choice {
  enum class Action {
    kEvict,
    kPassOver,  // an entry that is open
    kRenew,     // a value that a tool is about to name in a pointer
    kSpare,     // an entry that another program holds, or a folder that it is filling
    kRecall,    // one that was spared, but is not protected from this demand
    kSplit,     // a folder whose turn has come while it is being filled
  };

  Action action = Action::kEvict;
  Item* item = nullptr;
};

// Says what eviction does next. It only looks.
//
// Carrying out choice after choice for one demand comes to an end, since each shortens a finite
// list, and none lengthens a list that is named before its own:
//
//   kEvict      the names in the tree
//   kSplit      the folders that are not yet collections for good
//   kRenew      the values that are awaited
//   kPassOver   the open entries that were last used before `round`
//   kRecall     what is spared and should not be
//   kSpare      what is in line and should not be
class Victims {
 public:
  struct Deps {
    const Directory& root;
    const Accounts& accounts;
    const Spared& spared;
    const ProcessTable& table;
    const Tiers& tiers;
    const Dependencies& dependencies;
  };

  explicit Victims(const Deps& deps) : deps_(deps) {}

  // `folder` is the root or has a quota. `round` is the counter of uses as the last operation left
  // it. None if nothing there can leave.
  [[nodiscard]] std::optional<Choice> for_room(const Directory& folder, const Demand& demand,
                                               std::uint64_t round) const;
  [[nodiscard]] std::optional<Choice> for_age(std::uint64_t max_age_ms, std::uint64_t round) const;

 private:
  [[nodiscard]] Choice in_its_turn(Item& entry, const Directory& folder,
                                   const Demand& demand) const;
  // The least recently used spared entry, if those take over half of the folder's limits.
  [[nodiscard]] Item* beyond_half(const Directory& folder, const Demand& demand) const;
  [[nodiscard]] bool is_over_half(const policy::Usage& usage, const Directory& folder,
                                  const Demand& demand) const;
  [[nodiscard]] Item* oldest_held(const Directory& folder) const;
  [[nodiscard]] bool is_held_against(const Item& entry, const Demand& demand) const;
  [[nodiscard]] bool is_filled_against(const Item& item, const Directory& folder,
                                       const Demand& demand) const;

  Deps deps_;
};

}  // namespace lrufs::cache
