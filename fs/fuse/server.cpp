#include "fs/fuse/server.h"

#include <linux/fuse.h>
#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <tuple>

#include "fs/fuse/parallel_lookups.h"

namespace lrufs::fuse {
namespace {

using namespace std::chrono_literals;

bool has_several_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) > 1;
}

// A libfuse 3.18 that was built on a C library without statx, as conda-forge's is, never answers
// that request, and `stat` hangs. After one ENOSYS the kernel sends GETATTR instead.
bool refuse_if_statx(fuse_session* session, const void* request) {
  constexpr std::uint32_t kStatx = 52;  // older kernel headers lack FUSE_STATX
  fuse_in_header header{};
  std::memcpy(&header, request, sizeof header);
  if (header.opcode != kStatx) return false;
  const fuse_out_header refusal{.len = sizeof refusal, .error = -ENOSYS, .unique = header.unique};
  std::ignore = ::write(fuse_session_fd(session), &refusal, sizeof refusal);
  return true;
}

}  // namespace

Server::Server(fuse_session* session, cache::Cache& cache, Notifier& notifier,
               RequestCounts& counts)
    : session_(session),
      cache_(cache),
      notifier_(notifier),
      counts_(counts),
      may_spin_(has_several_cores()) {}

Server::~Server() {
  std::free(buffer_.mem);
}

cache::Ending Server::run() {
  constexpr auto kSpin = 30us;
  Clock::time_point last_request;
  while (connected_ && !stopping_) {
    const bool served = serve_waiting();
    cache_.loop.run_ready();
    end_turn();
    if (served) last_request = Clock::now();
    const bool is_spinning = served || (may_spin_ && Clock::now() - last_request < kSpin);
    if (!is_spinning && connected_ && !cache_.loop.has_tasks()) sleep(cache_.loop.deadline());
  }

  // The notifier may be waiting for a lock that only our answer frees. And the releases of files
  // that are closed already must be read, or those files would count as cut short.
  notifier_.stop();
  const Clock::time_point enough = Clock::now() + 1s;
  while (connected_) {
    const bool served = serve_waiting();
    cache_.loop.run_ready();
    if (notifier_.has_stopped() && (!served || Clock::now() > enough)) break;
    if (!served) sleep(Clock::now() + 1ms);
  }
  return connected_ ? cache::Ending::kStopped : cache::Ending::kUnmounted;
}

void Server::stop() {
  stopping_ = true;
  cache_.loop.wake();
}

bool Server::serve_waiting() {
  constexpr int kRequestsPerRound = 32;
  int count = 0;
  while (count < kRequestsPerRound && serve_one()) ++count;
  return count > 0;
}

bool Server::serve_one() {
  if (!connected_) return false;
  const int size = fuse_session_receive_buf(session_, &buffer_);
  if (size == -EAGAIN || size == -EINTR) return false;
  connected_ = size > 0;
  if (!connected_) return false;
  counts_.add(buffer_.mem);
  if (refuse_if_statx(session_, buffer_.mem)) return true;
  if (cache_.sharing) {
    process_with_parallel_lookups(session_, buffer_);
  } else {
    fuse_session_process_buf(session_, &buffer_);
  }
  end_turn();
  return true;
}

void Server::end_turn() {
  notifier_.submit();
  cache_.end_turn();
}

void Server::sleep(std::optional<Clock::time_point> deadline) {
  timespec timeout{};
  if (deadline) {
    const std::chrono::nanoseconds left = std::max(*deadline - Clock::now(), Clock::duration());
    timeout = {static_cast<time_t>(left / 1s), static_cast<long>((left % 1s).count())};
  }
  std::array<pollfd, 2> sources{
      {{fuse_session_fd(session_), POLLIN, 0}, {cache_.loop.wake_fd(), POLLIN, 0}}};
  ::ppoll(sources.data(), sources.size(), deadline ? &timeout : nullptr, nullptr);
  if (sources[1].revents != 0) cache_.loop.woken();
}

}  // namespace lrufs::fuse
