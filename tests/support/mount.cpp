#include "tests/support/mount.h"

#include <gtest/gtest.h>
#include <sys/mount.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace lrufs::test {
namespace {

Outcome require_success(Outcome outcome, const std::string& what) {
  if (outcome.ok()) return outcome;
  std::ostringstream message;
  message << what << " failed with " << outcome;
  throw std::runtime_error(message.str());
}

// As /proc/self/mountinfo spells a path.
std::string escaped_for_mountinfo(const std::string& path) {
  std::string escaped;
  for (const char c : path) {
    if (c == ' ' || c == '\t' || c == '\n' || c == '\\') {
      escaped += '\\';
      for (const int shift : {6, 3, 0}) escaped += static_cast<char>('0' + ((c >> shift) & 7));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

bool ends_in_time(pid_t pid) {
  return eventually([pid] { return !is_alive(pid); }, kPatience / 2);
}

}  // namespace

Mount::Mount(Unmounted /*tag*/, const Layout& layout)
    : root_(scratch_ / layout.root),
      store_(scratch_ / layout.store),
      env_(layout.env),
      watchdog_(layout.time_limit, [this] {
        ADD_FAILURE() << "the test ran out of time, so " << root_ << " is torn down";
        tear_down();
      }) {
  std::filesystem::create_directories(root_);
}

Mount::Mount(const Args& flags) : Mount(Unmounted{}, Layout{}) {
  mount(flags);
}

Mount Mount::prepare(const Layout& layout) {
  return {Unmounted{}, layout};
}

Mount::~Mount() {
  stop_daemon();
  tear_down();
}

Outcome Mount::try_mount(const Args& flags) {
  Args all = flags;
  if (std::ranges::count(flags, "--memory") == 0) all.insert(all.end(), {"--store", store_});
  Outcome outcome = command("mount", all);
  if (outcome.ok()) adopt();
  return outcome;
}

void Mount::mount(const Args& flags) {
  require_success(try_mount(flags), "lrufs mount");
}

void Mount::adopt() {
  pid_ = static_cast<pid_t>(stat("pid"));
}

void Mount::unmount() {
  require_success(command("unmount"), "lrufs unmount");
  // A sanitizer reports leaks as the daemon exits.
  if (!ends_in_time(pid_)) throw std::runtime_error("the daemon outlived lrufs unmount");
  pid_ = 0;
}

void Mount::remount(const Args& flags) {
  unmount();
  mount(flags);
}

void Mount::crash() {
  const pid_t pid = pid_.exchange(0);
  if (pid == 0) throw std::logic_error("there is no daemon to kill");
  ::kill(pid, SIGKILL);
  if (!ends_in_time(pid)) throw std::runtime_error("the daemon outlived SIGKILL");
}

bool Mount::mounted() const {
  const std::string field = " " + escaped_for_mountinfo(root_) + " ";
  std::ifstream table("/proc/self/mountinfo");
  for (std::string line; std::getline(table, line);) {
    if (line.find(field) != std::string::npos && line.find(" - fuse") != std::string::npos) {
      return true;
    }
  }
  return false;
}

Outcome Mount::command(const std::string& verb, const Args& flags) const {
  Args args{verb, root_};
  args.insert(args.end(), flags.begin(), flags.end());
  return run_lrufs(args, {.env = env_});
}

Outcome Mount::shell(const std::string& script) const {
  return test::shell(script, {.folder = root_});
}

nlohmann::json Mount::stats() const {
  const std::optional<std::string> text = get(".lrufs/stats.json");
  if (!text) throw std::runtime_error("no cache answers at " + root_.string());
  return nlohmann::json::parse(*text);
}

std::uint64_t Mount::stat(const std::string& key) const {
  return stats().at(key).get<std::uint64_t>();
}

nlohmann::json Mount::entries() const {
  return nlohmann::json::parse(require_success(command("ls", {"--json"}), "lrufs ls").out);
}

std::vector<std::string> Mount::order() const {
  std::vector<std::string> paths;
  for (const nlohmann::json& entry : entries()) paths.push_back(entry.at("path"));
  return paths;
}

std::uint64_t Mount::peak_memory() const {
  std::ifstream status("/proc/" + std::to_string(pid()) + "/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  if (std::uint64_t kib = 0; status >> kib) return kib * kKiB;
  throw std::runtime_error("the daemon is not running");
}

std::string Mount::log() const {
  return test::get(store_ / "lrufs.log").value_or("");
}

bool Mount::logs(const std::string& text) const {
  return eventually([&] { return log().find(text) != std::string::npos; });
}

void Mount::stop_daemon() {
  const pid_t pid = pid_;
  if (pid == 0) return;
  if (!is_alive(pid)) {
    pid_ = 0;
    // One that ended in good order took its mount away.
    EXPECT_FALSE(mounted()) << "the daemon died; its log:\n" << log();
    return;
  }
  ::kill(pid, SIGTERM);
  ::kill(pid, SIGCONT);
  EXPECT_TRUE(ends_in_time(pid)) << "the daemon hangs; its log:\n" << log();
}

void Mount::tear_down() {
  if (const pid_t pid = pid_.exchange(0); pid != 0 && is_alive(pid)) ::kill(pid, SIGKILL);
  if (!mounted()) return;
  // Forcing fails the requests that wait, which frees their callers. Only root may.
  if (::umount2(root_.c_str(), MNT_FORCE | MNT_DETACH) != 0) run({"fusermount3", "-uz", root_});
}

}  // namespace lrufs::test
