#include "tests/bench/clients.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <thread>

#include "store/util/descriptor.h"

namespace lrufs::bench {
namespace {

using Clock = std::chrono::steady_clock;

// Without a pause, the probes of quiet moments would far outnumber those that met a stall.
constexpr std::chrono::microseconds kPauseBetweenProbes(200);

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Opens once every process that shares it has arrived, or has died.
class Gate {
 public:
  static Result<Gate> make() {
    std::array<int, 2> ends{};
    if (::pipe(ends.data()) != 0) return fail_system(errno, "cannot make a pipe");
    return Gate(ends);
  }

  void arrive() { writing_.reset(); }
  void arrive_and_wait() {
    arrive();
    poll_for(-1);
  }
  [[nodiscard]] bool is_open() const { return poll_for(0); }

 private:
  explicit Gate(std::array<int, 2> ends) : reading_(ends[0]), writing_(ends[1]) {}

  bool poll_for(int milliseconds) const {
    pollfd hang_up{.fd = reading_.get(), .events = POLLIN};
    return ::poll(&hang_up, 1, milliseconds) > 0;
  }

  Descriptor reading_;
  Descriptor writing_;
};

Result<> start_child(const std::function<Result<>()>& work) {
  const pid_t pid = ::fork();
  if (pid < 0) return fail_system(errno, "cannot start a client");
  if (pid > 0) return {};
  const Result<> done = work();
  if (!done) fmt::print(stderr, "{}\n", done.error().message);
  ::_exit(done ? 0 : 1);
}

Result<> wait_for_children() {
  bool all_well = true;
  for (int status = 0; ::wait(&status) > 0;) all_well = all_well && status == 0;
  if (!all_well) return fail(ECHILD, "a client failed");
  return {};
}

}  // namespace

Result<double> time_clients(std::uint64_t processes, std::uint64_t count,
                            const Operation& operation) {
  // Starting and ending a process is not timed: that would count against many clients.
  auto ready = Gate::make();
  auto started = Gate::make();
  auto finished = Gate::make();
  for (const auto* gate : {&ready, &started, &finished}) {
    if (!*gate) return fail(gate->error());
  }

  for (std::uint64_t client = 0; client < processes; ++client) {
    auto child = start_child([&]() -> Result<> {
      ready->arrive();
      started->arrive_and_wait();
      const std::uint64_t end = count * (client + 1) / processes;
      for (std::uint64_t index = count * client / processes; index < end; ++index) {
        if (auto done = operation(index); !done) return done;
      }
      finished->arrive_and_wait();
      return {};
    });
    if (!child) return fail(child.error());
  }

  ready->arrive_and_wait();
  const auto start = Clock::now();
  started->arrive();
  finished->arrive_and_wait();
  const double seconds = seconds_since(start);
  return wait_for_children().map([&] { return seconds; });
}

Result<Durations> time_singly(std::uint64_t count, const Operation& operation) {
  Durations durations;
  const auto start = Clock::now();
  for (std::uint64_t index = 0; index < count; ++index) {
    if (auto done = operation(index); !done) return fail(done.error());
    const double seconds = seconds_since(start);
    durations = {seconds, std::max(durations.slowest, seconds - durations.seconds)};
  }
  return durations;
}

Result<std::vector<double>> time_beside(const std::function<Result<>()>& background,
                                        const Operation& probe) {
  auto finished = Gate::make();
  if (!finished) return fail(finished.error());
  if (auto child = start_child(background); !child) return fail(child.error());
  finished->arrive();

  std::vector<double> times;
  do {
    const auto start = Clock::now();
    if (auto done = probe(times.size()); !done) return fail(done.error());
    times.push_back(seconds_since(start));
    std::this_thread::sleep_for(kPauseBetweenProbes);
  } while (!finished->is_open());

  std::ranges::sort(times);
  return wait_for_children().map([&] { return times; });
}

}  // namespace lrufs::bench
