// usage: lrufs-floor FOLDER
//
// Serves a filesystem that stores nothing, until SIGTERM. It waits for requests just as
// fuse::Server does, so what it takes is the least that lrufs could.

#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "fs/fuse/cores.h"
#include "fs/fuse/turns.h"
#include "fs/fuse/workarounds.h"
#include "store/util/scheduling.h"
#include "tests/bench/hollow_tree.h"

namespace lrufs::bench {
namespace {

std::atomic<bool> is_stopping = false;
const int wake_fd = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

void wake() {
  ::eventfd_write(wake_fd, 1);
}

void stop(int /*signal*/) {
  is_stopping = true;
  wake();
}

class FloorServer {
 public:
  explicit FloorServer(fuse_session* session) : session_(session) {}

  void run() {
    while (serve_round()) {
      if (cores_.has_spare()) turns_.take_if_due();
    }
    std::free(buffer_.mem);
  }

 private:
  bool serve_round() {
    if (is_stopping) return false;
    const bool served = serve_waiting();
    const auto now = fuse::Cores::Clock::now();
    if (served) cores_.served(now);
    if (!served && (turns_.is_taking() || !cores_.should_spin(now))) {
      turns_.note_sleep();
      sleep();
    }
    return true;
  }

  bool serve_waiting() {
    constexpr int kRequestsPerRound = 32;
    int count = 0;
    while (count < kRequestsPerRound && serve_one()) {
      ++count;
      if (turns_.should_end()) break;
    }
    return count > 0;
  }

  bool serve_one() {
    const int size = fuse_session_receive_buf(session_, &buffer_);
    if (size <= 0) {
      if (size != -EAGAIN && size != -EINTR) stop(0);
      return false;
    }
    const auto& header = *static_cast<const fuse_in_header*>(buffer_.mem);
    turns_.note(header);
    if (header.opcode == FUSE_INIT) {
      fuse::process_init_with(fuse::kDropsPrivileges, session_, buffer_);
    } else if (!fuse::refuse_if_statx(session_, buffer_.mem)) {
      fuse_session_process_buf(session_, &buffer_);
    }
    return true;
  }

  void sleep() {
    std::array<pollfd, 2> sources{{{fuse_session_fd(session_), POLLIN, 0}, {wake_fd, POLLIN, 0}}};
    ::poll(sources.data(), sources.size(), -1);
    eventfd_t count = 0;
    if (sources[1].revents != 0) ::eventfd_read(wake_fd, &count);
  }

  fuse_session* session_;
  fuse_buf buffer_{};
  fuse::Cores cores_;
  fuse::Turns turns_{[this] { return serve_round(); }, wake};
};

// libfuse prints the reason for a failure.
bool serve_at(const char* folder) {
  std::signal(SIGTERM, stop);
  std::signal(SIGINT, stop);
  fuse_args arguments = FUSE_ARGS_INIT(0, nullptr);
  fuse_opt_add_arg(&arguments, "lrufs-floor");
  fuse_opt_add_arg(&arguments, "-odefault_permissions");
  const fuse_lowlevel_ops handlers = hollow_tree_handlers();
  fuse_session* session = fuse_session_new(&arguments, &handlers, sizeof handlers, nullptr);
  fuse_opt_free_args(&arguments);
  if (session == nullptr || fuse_session_mount(session, folder) != 0) return false;
  ::fcntl(fuse_session_fd(session), F_SETFL, O_NONBLOCK);
  set_time_slice(std::chrono::microseconds(100));
  FloorServer(session).run();
  fuse_session_unmount(session);
  fuse_session_destroy(session);
  return true;
}

}  // namespace
}  // namespace lrufs::bench

int main(int argc, char** argv) {
  if (argc == 2) return lrufs::bench::serve_at(argv[1]) ? 0 : 1;
  std::fputs("usage: lrufs-floor FOLDER\n", stderr);
  return 2;
}
