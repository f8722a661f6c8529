#pragma once

#include <cstdint>
#include <fstream>
#include <map>
#include <string>

namespace lrufs::test {

// What was read by system calls.
struct SystemReads {
  static constexpr std::uint64_t kCallsOfAsking = 2;

  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;

  static SystemReads of_this_thread() { return load("/proc/thread-self/io"); }

  static SystemReads of_other_threads() {
    const SystemReads own = of_this_thread();
    return load("/proc/self/io") - own;
  }

  SystemReads operator-(SystemReads other) const {
    return {calls - other.calls, bytes - other.bytes};
  }

 private:
  static SystemReads load(const char* path) {
    std::ifstream file(path);
    std::map<std::string, std::uint64_t> counts;
    for (std::string name; file >> name;) file >> counts[name];
    return {counts.at("syscr:"), counts.at("rchar:")};
  }
};

}  // namespace lrufs::test
