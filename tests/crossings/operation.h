#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/limits.h"
#include "tests/crossings/rulebook.h"

// What a run consists of. All of it is plain bytes, so that it outlives a process that crashes.
//
// To add an operation, give it a Verb, a line in the table of operation.cpp, its arguments in
// Generator::add, and its effect in CacheDriver::carry_out.
namespace lrufs::crossings {

enum class Verb : std::uint8_t {
  // On a descriptor.
  kWrite,
  kRead,
  kResize,
  kAllocate,
  kSync,
  kClose,
  kCloseCopy,
  kReopen,
  kLinkOpen,
  // On a path.
  kOpen,
  kTruncate,
  kMakeFolder,
  kSymlink,
  kMakeFifo,
  kLink,
  kRemove,
  kRename,
  kExchange,
  kTouch,
  kGiveAway,
  kReadLink,
  kList,
  // Around the cache.
  kDropCaches,
  kExit,
  kKill,
  kSuspend,
  kSleep,
  kStepBack,
  // Commands.
  kPin,
  kUnpin,
  kSetQuota,
  kSetLimit,
  kClear,
  kLook,
  // These need a store that lasts.
  kSyncFolder,
  kRemount,
  kReload,
  kCrash,
};

struct VerbText {
  Verb verb;
  unsigned weight;  // how often the generator picks it, before a seed's own bias
  std::string_view format;
};
// In the order of Verb.
std::span<const VerbText> all_verbs();

enum class Limit : std::uint8_t { kSize, kEntries, kInodes, kEntrySize, kAge };

class PathText {
 public:
  static constexpr std::size_t kLongest = 79;

  PathText() = default;
  // A path that is too long becomes the root's.
  PathText(std::string_view path) : size_(path.size() > kLongest ? 0 : path.size() & 0xffU) {
    path.copy(bytes_.data(), size_);
  }
  [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  std::uint8_t size_ = 0;
  std::array<char, kLongest> bytes_{};
};

inline constexpr int kProcesses = 4;  // the first two are root's
inline constexpr int kSlots = 6;      // for descriptors
inline constexpr std::uint64_t kAtEnd = ~std::uint64_t{0};

// One that does not apply, such as a write to a closed descriptor, does nothing. So any part of a
// run is a run.
struct Operation {
  Verb verb{};
  int process = 0;
  int slot = 0;
  int flags = 0;             // of open(2); or a Limit; or whether the policy changes
  std::uint64_t amount = 0;  // bytes, milliseconds, Themes or another slot
  std::uint64_t offset = 0;
  PathText path;
  PathText other;
  bool did_nothing = false;  // in its last run
};

enum class Pace : std::uint8_t {
  kWatched,  // the oracle looks after each operation
  kTwice,    // likewise, and then the run is repeated with nobody looking
  kHurried,  // calls overtake background work and invalidations, and the oracle looks now and then
};

struct Setup {
  Pace pace = Pace::kWatched;
  bool restarts = false;
  bool keep_alive = false;
  bool lirs = false;
  bool hides_last_process = false;  // as in another pid namespace
  int steps_per_slice = 1024;
  Themes rules = 0;
  Themes names = 0;
  policy::Limits limits;
};

struct Script {
  Setup setup;
  std::vector<Operation> operations;
};

policy::LimitChanges limit_change(const Operation& set_limit);

std::string describe(const Operation& operation);
std::string describe(const Script& script);

}  // namespace lrufs::crossings
