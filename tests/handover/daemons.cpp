#include "tests/handover/daemons.h"

#include <cstring>
#include <stdexcept>

namespace lrufs::test {

void reload(Mount& cache, const Args& flags) {
  const pid_t old = cache.pid();
  const Outcome outcome = cache.command("reload", flags);
  if (!outcome.ok()) throw std::runtime_error("lrufs reload failed: " + outcome.err);
  cache.adopt();
  if (cache.pid() == old) throw std::runtime_error("the old daemon still serves");
}

void kill_daemon(Mount& cache) {
  cache.crash();
  cache.adopt();
}

bool kernel_can_resend() {
  return kernel_is_at_least("6.9");
}

Process mount_in_foreground(Mount& cache, const Args& flags) {
  Args command{lrufs_binary(), "mount", cache.root(), "--store", cache.store(), "-f"};
  command.insert(command.end(), flags.begin(), flags.end());
  Process process = Process::spawn(command);
  if (!eventually([&] { return cache.mounted(); })) throw std::runtime_error(process.err());
  cache.adopt();
  return process;
}

Process start_waiting_reader(const Path& path) {
  Process process =
      Process::fork([&] { return write_all(Descriptor(::dup(1)), get(path).value_or("a miss")); });
  wait_until_blocked_in_open(process);
  return process;
}

// Renaming the files in reverse makes their order differ from the one that loading gives them.
void expect_listing_to_outlast(Mount& cache, const std::function<void()>& replace_daemon) {
  constexpr int kFiles = 1200;
  std::multiset<std::string> wanted;
  for (int number = 0; number < kFiles; ++number) cache.put(std::to_string(number), "");
  for (int number = kFiles - 1; number >= 0; --number) {
    const std::string name = *wanted.insert("renamed" + std::to_string(number));
    ASSERT_EQ(move(cache / std::to_string(number), cache / name), 0);
  }
  ASSERT_EQ(error_of(::fsync(open_file(cache.root(), O_RDONLY).get())), 0);

  std::multiset<std::string> listed;
  for (const auto& entry : std::filesystem::directory_iterator(cache.root())) {
    listed.insert(entry.path().filename());
    if (listed.size() % 300 == 0) replace_daemon();
  }
  EXPECT_TRUE(listed == wanted) << listed.size() << " names were listed";
}

}  // namespace lrufs::test
