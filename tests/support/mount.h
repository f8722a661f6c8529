#pragma once

#include <nlohmann/json_fwd.hpp>

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/files.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"
#include "tests/support/waiting.h"

namespace lrufs::test {

// How a Mount is laid out. A relative path lies in the Mount's own scratch folder.
struct Layout {
  Path root = "mnt";
  Path store = "store";
  Environment env;                      // of the daemon and of command()
  Duration time_limit = 3 * kPatience;  // of the whole test
};

// A mount point and its store, driven through the command line. What goes wrong in mounting or
// unmounting is thrown, which ends the test with the reason.
//
// At the end the daemon is stopped and the mount point freed, even if the daemon hangs. The test
// fails if the daemon has died by itself, or if the time limit passed first.
class Mount {
 public:
  // Mounts a new cache with these flags.
  explicit Mount(const Args& flags = {});
  // Mounts nothing yet. It also tears down a mount that the test makes at root() in its own way.
  static Mount prepare(const Layout& layout = {});
  ~Mount();

  // Adds --store, unless the flags have --memory.
  void mount(const Args& flags = {});
  Outcome try_mount(const Args& flags = {});
  // Takes charge of the daemon that the test has started at root() in its own way.
  void adopt();
  void unmount();
  void remount(const Args& flags = {});
  // Kills the daemon, and leaves the mount point dead.
  void crash();

  // Whether the kernel has a mount at root(), live or dead.
  [[nodiscard]] bool mounted() const;
  [[nodiscard]] pid_t pid() const { return pid_; }
  // The most that the daemon has had, in bytes.
  [[nodiscard]] std::uint64_t peak_memory() const;
  [[nodiscard]] const Path& root() const { return root_; }
  [[nodiscard]] const Path& store() const { return store_; }
  // A folder outside the mount, for the test's own files.
  [[nodiscard]] const Path& scratch() const { return scratch_.path(); }
  Path operator/(const Path& name) const { return root_ / name; }

  // The functions of files.h, relative to root().
  void put(const Path& name, std::string_view value) const { test::put(root_ / name, value); }
  [[nodiscard]] int try_put(const Path& name, std::string_view value) const {
    return test::try_put(root_ / name, value);
  }
  std::optional<std::string> get(const Path& name) const { return test::get(root_ / name); }
  [[nodiscard]] bool has(const Path& name) const { return present(root_ / name); }
  [[nodiscard]] Names files() const { return test::files(root_); }

  // Runs `lrufs VERB ROOT FLAGS`.
  Outcome command(const std::string& verb, const Args& flags = {}) const;
  // Runs a bash script in root().
  Outcome shell(const std::string& script) const;

  // All of .lrufs/stats.json, and one number in it.
  [[nodiscard]] nlohmann::json stats() const;
  [[nodiscard]] std::uint64_t stat(const std::string& key) const;
  // All of `lrufs ls --json`, and the paths in it: the next victim comes first.
  [[nodiscard]] nlohmann::json entries() const;
  [[nodiscard]] std::vector<std::string> order() const;
  // The store's lrufs.log. A thread of its own writes it, so it lags while the daemon runs.
  [[nodiscard]] std::string log() const;
  // Waits for the text to reach the log.
  [[nodiscard]] bool logs(const std::string& text) const;

 private:
  struct Unmounted {};
  Mount(Unmounted, const Layout& layout);
  void stop_daemon();
  void tear_down();

  Scratch scratch_;
  Path root_;
  Path store_;
  Environment env_;
  std::atomic<pid_t> pid_ = 0;  // 0 while no daemon is known to run
  Watchdog watchdog_;
};

}  // namespace lrufs::test
