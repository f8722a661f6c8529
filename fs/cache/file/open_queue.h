#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>

#include "fs/cache/tree/node.h"
#include "fs/util/event_loop.h"
#include "store/util/error.h"

namespace lrufs::cache {

// Gives an atomic file one writing process or many reading ones, first come, first served.
class Turns {
 public:
  struct Claim {
    pid_t process = 0;
    bool writing = false;
  };
  // Names a wait, to interrupt it.
  enum class Ticket : std::uintptr_t {};
  using Granted = std::function<void(Result<>)>;

  Turns(Loop& loop, std::chrono::milliseconds patience) : loop_(loop), patience_(patience) {}

  [[nodiscard]] bool must_wait(Node& node, Claim claim) const;
  // `granted` must open the file before it returns, or the next in line gets the turn too.
  Ticket wait(Node& node, Claim claim, Granted granted);
  // One of the file's handles was closed.
  void serve(Node& node);

  void interrupt(Ticket ticket) { give_up(ticket, EINTR); }
  void cancel_all();

 private:
  struct Waiter {
    Waiter(Turns& turns, Ticket number, Node& file, Claim wanted, Granted callback);

    Ticket ticket;
    NodeRef node;
    Claim claim;
    Granted granted;
    Loop::Timer deadline;
  };

  [[nodiscard]] bool must_wait(Node& node, Claim claim, const Waiter* self) const;
  void give_up(Ticket ticket, int code);

  Loop& loop_;
  std::chrono::milliseconds patience_;
  std::list<Waiter> waiters_;  // at most one for each blocked thread
  std::uintptr_t last_ticket_ = 0;
};

}  // namespace lrufs::cache
