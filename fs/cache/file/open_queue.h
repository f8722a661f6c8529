#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>

#include "fs/cache/api/calls.h"
#include "fs/cache/tree/node.h"
#include "fs/util/event_loop.h"
#include "fs/util/processes.h"
#include "store/util/error.h"

namespace lrufs::cache {

// Gives an atomic file one writing process or many reading ones, first come, first served.
class OpenQueue {
 public:
  struct Claim {
    pid_t process = 0;  // 0 if it cannot be seen, and then it is another one each time
    bool writing = false;
  };
  using Granted = std::function<void(Result<>)>;

  OpenQueue(EventLoop& loop, Processes& processes, std::chrono::milliseconds timeout)
      : loop_(loop), processes_(processes), timeout_(timeout) {}

  [[nodiscard]] bool must_wait(Node& node, Claim claim) const;
  // `granted` must open the file before it returns, or the next in the queue is let in too.
  Ticket wait(Node& node, Claim claim, pid_t thread, Granted granted);
  // One of the file's handles was closed.
  void serve(Node& node);

  // The waiting thread has got a signal.
  void interrupt(Ticket ticket);
  void cancel_all();

 private:
  struct Waiter {
    Waiter(OpenQueue& queue, Ticket number, Node& file, Claim wanted, pid_t caller,
           Granted callback);

    Ticket ticket;
    NodeRef node;
    Claim claim;
    pid_t thread;
    Granted granted;
    EventLoop::Timer deadline;
    EventLoop::Timer signal_check;
  };

  [[nodiscard]] bool must_wait(Node& node, Claim claim, const Waiter* self) const;
  void give_up(Ticket ticket, int code);

  EventLoop& loop_;
  Processes& processes_;
  std::chrono::milliseconds timeout_;
  std::list<Waiter> waiters_;  // at most one for each blocked thread
  std::uintptr_t last_ticket_ = 0;
};

}  // namespace lrufs::cache
