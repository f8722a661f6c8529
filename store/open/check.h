#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "store/util/error.h"

namespace lrufs::store {

enum class CheckMode { kVerify, kRepair };

struct CheckReport {
  std::uint64_t files = 0;  // that are sound
  std::uint64_t bytes = 0;
  std::uint64_t problem_count = 0;
  std::vector<std::string> problems;  // a line each, for the first hundred
};

using CheckProgress = std::function<void(std::uint64_t bytes_done, std::uint64_t bytes_in_all)>;

// Reads all of an unmounted store. A repair leaves one that mounts, with all that could be saved.
Result<CheckReport> check(const std::filesystem::path& folder, CheckMode mode,
                          const CheckProgress& progress);

}  // namespace lrufs::store
