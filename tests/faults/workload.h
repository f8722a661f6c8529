#pragma once

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <string>

#include "tests/support/files.h"

namespace lrufs::test {

// A number from the environment, for runs that are longer than CI's.
inline std::uint64_t setting(const char* variable, std::uint64_t usual) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : usual;
}

// Each doubling between the two is equally likely.
inline std::size_t size_between(std::size_t smallest, std::size_t largest, std::mt19937& random) {
  std::uniform_real_distribution<double> exponent(std::log(smallest), std::log(largest));
  return static_cast<std::size_t>(std::exp(exponent(random)));
}

// The most that the store may take, beside bytes that are not yet counted.
inline std::uint64_t disk_bound(std::uint64_t limit, std::uint64_t inodes) {
  return limit + limit / 4 + 32 * kMiB + 256 * inodes;
}

}  // namespace lrufs::test
