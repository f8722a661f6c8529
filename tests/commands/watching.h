#pragma once

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "tests/support/mount.h"

namespace lrufs::test {

// Starts a command that watches the cache, and returns once it does.
inline Process start_watcher(const Mount& cache, const Args& command) {
  const std::uint64_t before = cache.stat("watchers");
  Process watcher = Process::spawn(command, {.folder = "/"});
  EXPECT_TRUE(eventually([&] { return cache.stat("watchers") > before; })) << watcher.err();
  return watcher;
}

// Waits until `lrufs watch --json` has printed a line about this path, and gives all its lines.
inline std::vector<nlohmann::json> events_until(const Process& watcher, const std::string& path) {
  std::string text;
  EXPECT_TRUE(eventually([&] {
    text = watcher.out();
    return text.ends_with('\n') && text.find(R"("path":")" + path + '"') != std::string::npos;
  })) << text
      << watcher.err();
  std::vector<nlohmann::json> events;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    events.emplace_back(nlohmann::json::parse(line)).erase("time");
  }
  return events;
}

inline nlohmann::json event(const std::string& what, const std::string& path, std::uint64_t size,
                            const std::string& cause, const nlohmann::json& by = nullptr) {
  return {{"event", what}, {"path", path}, {"size", size}, {"cause", cause}, {"by", by}};
}

}  // namespace lrufs::test
