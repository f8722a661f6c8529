#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace lrufs::remote {

using WallClock = std::chrono::system_clock;

// Without an id, requests go unsigned, which a public bucket accepts.
struct Keys {
  enum class Source { kEnvironment, kFile, kProcess };

  std::string id;
  std::string secret;
  std::string token;
  Source source = Source::kEnvironment;
  std::optional<WallClock::time_point> expires;

  [[nodiscard]] bool have_expired() const { return expires && WallClock::now() >= *expires; }
};

}  // namespace lrufs::remote
