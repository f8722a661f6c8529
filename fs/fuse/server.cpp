#include "fs/fuse/server.h"

#include <poll.h>

#include <array>
#include <cstdlib>

#include "fs/fuse/scheduling.h"
#include "fs/fuse/workarounds.h"

namespace lrufs::fuse {

using namespace std::chrono_literals;

Server::Server(fuse_session* session, cache::Cache& cache, Notifier& notifier,
               RequestCounts& counts)
    : session_(session), cache_(cache), notifier_(notifier), counts_(counts) {}

Server::~Server() {
  std::free(buffer_.mem);
}

cache::Ending Server::run() {
  prefer_short_slices();
  notifier_.start(session_);
  Spinner spinner;
  while (connected_ && !stopping_) {
    const bool served = serve_waiting();
    cache_.loop().run_ready();
    end_iteration();
    if (served) spinner.served();
    const bool is_spinning = served || spinner.should_spin();
    if (!is_spinning && connected_ && !cache_.loop().has_tasks()) sleep(cache_.loop().deadline());
  }

  // The notifier may be waiting for a lock that only our answer frees. And the releases of files
  // that are closed already must be read, or those files would count as cut short.
  notifier_.stop();
  const Clock::time_point enough = Clock::now() + 1s;
  while (connected_) {
    const bool served = serve_waiting();
    cache_.loop().run_ready();
    cache_.end_iteration();
    if (notifier_.has_stopped() && (!served || Clock::now() > enough)) break;
    if (!served) sleep(Clock::now() + 1ms);
  }
  return connected_ ? cache::Ending::kStopped : cache::Ending::kUnmounted;
}

void Server::stop() {
  stopping_ = true;
  cache_.loop().wake();
}

bool Server::serve_waiting() {
  constexpr int kRequestsPerRound = 32;
  int count = 0;
  while (count < kRequestsPerRound && serve_one()) ++count;
  return count > 0;
}

bool Server::serve_one() {
  if (!connected_ || cache_.is_saturated()) return false;
  const int size = fuse_session_receive_buf(session_, &buffer_);
  if (size == -EAGAIN || size == -EINTR) return false;
  connected_ = size > 0;
  if (!connected_) return false;
  counts_.add(buffer_.mem);
  if (refuse_if_statx(session_, buffer_.mem)) return true;
  pass_tmpfile_as_create(buffer_.mem);
  if (cache_.config().remote) {
    process_with_parallel_lookups(session_, buffer_);
  } else {
    fuse_session_process_buf(session_, &buffer_);
  }
  end_iteration();
  return true;
}

void Server::end_iteration() {
  notifier_.submit();
  cache_.end_iteration();
}

void Server::sleep(std::optional<Clock::time_point> deadline) {
  timespec timeout{};
  if (deadline) {
    const std::chrono::nanoseconds left = std::max(*deadline - Clock::now(), Clock::duration());
    timeout = {static_cast<time_t>(left / 1s), static_cast<long>((left % 1s).count())};
  }
  const int device = cache_.is_saturated() ? -1 : fuse_session_fd(session_);
  std::array<pollfd, 2> sources{{{device, POLLIN, 0}, {cache_.loop().wake_fd(), POLLIN, 0}}};
  ::ppoll(sources.data(), sources.size(), deadline ? &timeout : nullptr, nullptr);
  if (sources[1].revents != 0) cache_.loop().woken();
}

}  // namespace lrufs::fuse
