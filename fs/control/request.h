#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "policy/limits.h"
#include "store/error.h"

namespace lrufs::control {

// The numbers of verbs and formats go over the socket: add to the end.
enum class Verb : std::uint64_t {
  kPing,   // answered through the cache's thread, with a line on how full it is
  kWatch,  // ends when the store is closed; a further message asks the daemon to stop
  kStats,
  kList,
  kExplain,
  kResize,
  kClear,
  kClearDryRun,
  kPin,
  kUnpin,
  kRoom,   // gives an encoded Room
  kRules,  // outputs the rules in force, and gives the mount point that they see
};

enum class Format : std::uint64_t { kPlain, kBars, kColour, kJson };

// The daemon renders the answer, so that a command needs to know nothing of what it holds.
struct Request {
  Verb verb = Verb::kPing;
  Format format = Format::kPlain;
  std::string path;  // from the cache's root
  policy::LimitChanges limits;
  std::optional<std::uint64_t> older_than_ms;
};

// What a cache could take by evicting all that it may. Each may be kUnlimited.
struct Room {
  std::uint64_t bytes = 0;
  std::uint64_t entries = 0;
  std::uint64_t inodes = 0;
  std::uint64_t entry_bytes = 0;
};

std::string encode(const Request& request);
// Refuses, with EPROTO, another version and any field that it does not know: to ignore one could
// clear more than was asked.
Result<Request> decode_request(std::string_view text);

std::string encode(const Room& room);
Result<Room> decode_room(const std::string& text);

}  // namespace lrufs::control
