#pragma once

#include <functional>
#include <memory>
#include <string>

#include "tests/crossings/fake_processes.h"
#include "tests/unit/cache/cache_fixture.h"

namespace lrufs::cache {

// Sets the clocks for as long as it lives.
class OwnTime {
 public:
  OwnTime() {
    clocks.wall = now();
    test_time = &clocks;
  }
  OwnTime(const OwnTime&) = delete;
  OwnTime& operator=(const OwnTime&) = delete;
  ~OwnTime() { test_time = nullptr; }

  TestTime clocks;
};

// A cache with the default rules, whose time and processes are the test's. Each file has 10 bytes.
class JobsTest : public OwnTime, public CacheTest {
 protected:
  JobsTest() {
    config.processes = processes;
    tick = [this] { clocks.steady += 10'000; };
    caller.thread = processes->start();
  }

  void mount(const policy::LimitChanges& limits = {}, const std::string& rules = "") {
    open(limits, rules, policy::DefaultRules::kOn);
  }
  void pass_seconds(int seconds) {
    clocks.wall += seconds * kSecond;
    clocks.steady += seconds * kSecond;
    cache->end_iteration();
  }
  void end_go() { pass_seconds(11); }

  void as(pid_t process, const std::function<void()>& work) {
    const pid_t former = std::exchange(caller.thread, process);
    work();
    caller.thread = former;
  }
  void write(pid_t process, const Paths& paths) {
    as(process, [&] {
      for (const std::string& path : paths) EXPECT_TRUE(put(path, 10)) << path;
    });
  }
  // Each starts a process. Only the last one's exits.
  pid_t writer_of(const Paths& paths) {
    const pid_t process = processes->start();
    write(process, paths);
    return process;
  }
  pid_t reader_of(const Paths& paths) {
    const pid_t process = processes->start();
    as(process, [&] {
      for (const std::string& path : paths) EXPECT_TRUE(hit(path)) << path;
    });
    return process;
  }
  void job(const Paths& paths) { processes->exit(writer_of(paths)); }

  // So many new files in the root.
  Paths others(int count) {
    Paths paths;
    while (count-- > 0) paths.push_back("other" + std::to_string(++others_));
    return paths;
  }
  void evict_one() {
    const std::uint64_t limit = parts().entries.limits().max_size;
    for (const std::uint64_t size : {total().bytes - 1, limit}) {
      EXPECT_TRUE(command([&](Admin& admin) { return admin.resize({.max_size = size}); }));
    }
  }
  Explanation explain(const std::string& path) {
    return command([&](Admin& admin) { return admin.explain(path); }).value();
  }

  std::shared_ptr<crossings::FakeProcesses> processes = [] {
    auto made = std::make_shared<crossings::FakeProcesses>();
    made->writes_to = [](pid_t /*process*/, InodeNumber /*file*/) { return false; };
    return made;
  }();

 private:
  int others_ = 0;
};

}  // namespace lrufs::cache
