#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>

#include "fs/cache/api/calls.h"
#include "fs/cache/tree/node.h"
#include "fs/util/event_loop.h"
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

  OpenQueue(EventLoop& loop, std::chrono::milliseconds timeout) : loop_(loop), timeout_(timeout) {}

  [[nodiscard]] bool must_wait(Node& node, Claim claim) const;
  // `granted` must open the file before it returns, or the next in the queue is let in too.
  Ticket wait(Node& node, Claim claim, Granted granted);
  // One of the file's handles was closed.
  void serve(Node& node);

  void interrupt(Ticket ticket) { give_up(ticket, EINTR); }
  void cancel_all();

 private:
  struct Waiter {
    Waiter(OpenQueue& queue, Ticket number, Node& file, Claim wanted, Granted callback);

    Ticket ticket;
    NodeRef node;
    Claim claim;
    Granted granted;
    EventLoop::Timer deadline;
  };

  [[nodiscard]] bool must_wait(Node& node, Claim claim, const Waiter* self) const;
  void give_up(Ticket ticket, int code);

  EventLoop& loop_;
  std::chrono::milliseconds timeout_;
  std::list<Waiter> waiters_;  // at most one for each blocked thread
  std::uintptr_t last_ticket_ = 0;
};

}  // namespace lrufs::cache
