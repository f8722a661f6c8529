#include "store/remote/credential_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <thread>

#include "store/remote/iso_time.h"
#include "store/util/descriptor.h"

namespace lrufs::remote {
namespace {

constexpr std::size_t kLongestOutput = 64 << 10;
constexpr std::chrono::milliseconds kProcessCheck{5};

tl::unexpected<Error> process_failure(std::string_view what) {
  return fail(EKEYREJECTED,
              fmt::format("the profile's credential_process {}; run it by hand to see why", what));
}

// Leaves a child only its standard streams.
void close_other_descriptors(posix_spawn_file_actions_t& files) {
#if __GLIBC_PREREQ(2, 34)
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
#else
  // One by one, with those that other threads may open before the child starts.
  constexpr int kAboutToOpen = 256;
  int highest = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator each("/proc/self/fd", error), end; each != end;
       each.increment(error)) {
    highest = std::max(highest, std::stoi(each->path().filename()));
  }
  for (int number = highest + kAboutToOpen; number > STDERR_FILENO; --number) {
    posix_spawn_file_actions_addclose(&files, number);
  }
#endif
}

// The child has no terminal to ask questions on, and none of the daemon's files or signal settings.
Result<pid_t> spawn_shell(const std::string& command, const Descriptor& output) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  close_other_descriptors(files);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  // glibc 2.28 has no action that changes the folder.
  std::array<std::string, 3> words{"sh", "-c", "cd /; " + command};
  const std::array<char*, 4> argv{words[0].data(), words[1].data(), words[2].data(), nullptr};
  pid_t child = 0;
  const int error = ::posix_spawn(&child, "/bin/sh", &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return process_failure("cannot be started");
  return child;
}

void read_available(const Descriptor& pipe, std::string& output) {
  std::array<char, 4096> buffer{};
  while (output.size() <= kLongestOutput) {
    const ssize_t got = ::read(pipe.get(), buffer.data(), buffer.size());
    if (got <= 0) return;
    output.append(buffer.data(), got);
  }
}

// Goes by the child's exit, not the pipe's end, which an agent that it has started may hold open.
Result<std::string> output_of(const std::string& command, Clock::duration limit,
                              const std::atomic<bool>& cancelled) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return process_failure("cannot be started");
  const Descriptor pipe(ends[0]);
  ::fcntl(pipe.get(), F_SETFL, O_NONBLOCK);
  const auto child = spawn_shell(command, Descriptor(ends[1]));
  if (!child) return fail(child.error());

  const auto deadline = Clock::now() + limit;
  std::string output;
  int status = 0;
  for (; ::waitpid(*child, &status, WNOHANG) == 0; std::this_thread::sleep_for(kProcessCheck)) {
    read_available(pipe, output);
    if (!cancelled && Clock::now() < deadline && output.size() <= kLongestOutput) continue;
    ::kill(-*child, SIGKILL);
    ::waitpid(*child, &status, 0);
    return process_failure(output.size() > kLongestOutput ? "prints too much"
                                                          : "does not finish in time");
  }
  if (status != 0) {
    return process_failure(WIFEXITED(status)
                               ? fmt::format("exits with status {}", WEXITSTATUS(status))
                               : fmt::format("dies of signal {}", WTERMSIG(status)));
  }
  read_available(pipe, output);
  return output;
}

Result<Keys> parse_keys(const std::string& output) {
  const auto json = nlohmann::json::parse(output, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object() || json.value("Version", nlohmann::json()) != 1) {
    return process_failure("prints no JSON object of Version 1");
  }
  const auto text = [&](const char* name) {
    const auto found = json.find(name);
    if (found == json.end() || found->is_null()) return std::string();
    return found->is_string() ? found->get<std::string>() : "\n";  // refused below
  };
  const std::string expiration = text("Expiration");
  Keys keys{text("AccessKeyId"), text("SecretAccessKey"), text("SessionToken"),
            Keys::Source::kProcess, parse_iso_time(expiration)};
  if (keys.id.empty() || keys.secret.empty() ||
      std::ranges::any_of(keys.id + keys.secret + keys.token,
                          [](unsigned char c) { return std::iscntrl(c) != 0; })) {
    return process_failure("prints no usable AccessKeyId, SecretAccessKey and SessionToken");
  }
  if (!keys.expires && !expiration.empty()) {
    return process_failure("prints an Expiration that is no ISO 8601 time");
  }
  if (keys.have_expired()) return process_failure("prints keys that have expired");
  return keys;
}

}  // namespace

Result<Keys> run_credential_process(const std::string& command, Clock::duration limit,
                                    const std::atomic<bool>& cancelled) {
  return output_of(command, limit, cancelled).and_then(parse_keys);
}

}  // namespace lrufs::remote
