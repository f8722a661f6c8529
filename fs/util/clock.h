#pragma once

#include <chrono>

#include "store/records.h"

namespace lrufs::cache {

inline constexpr store::Timestamp kMillisecond = 1'000'000;
inline constexpr store::Timestamp kSecond = 1000 * kMillisecond;

// The wall clock. It dates files and ages entries, and never decides their order.
inline store::Timestamp now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Whether `milliseconds`, which may be any value, have passed since `then`.
inline bool is_older(store::Timestamp then, std::uint64_t milliseconds) {
  const store::Timestamp age = now() - then;
  return age >= 0 && static_cast<std::uint64_t>(age / kMillisecond) >= milliseconds;
}

}  // namespace lrufs::cache
