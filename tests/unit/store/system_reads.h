#pragma once

#include <cstdint>
#include <fstream>
#include <map>
#include <string>

namespace lrufs::store {

// What this process has read by system calls.
struct SystemReads {
  static constexpr std::uint64_t kCallsOfAsking = 2;

  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;

  static SystemReads so_far() {
    std::ifstream file("/proc/self/io");
    std::map<std::string, std::uint64_t> counts;
    for (std::string name; file >> name;) file >> counts[name];
    return {counts.at("syscr:"), counts.at("rchar:")};
  }
};

}  // namespace lrufs::store
