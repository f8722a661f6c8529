#include "fs/cache/file/open_queue.h"

#include <algorithm>

#include "fs/cache/entry/usage.h"
#include "fs/cache/tree/open_file.h"

namespace lrufs::cache {

OpenQueue::Waiter::Waiter(OpenQueue& queue, Ticket number, Node& file, Claim wanted, pid_t caller,
                          Granted callback)
    : ticket(number),
      node(&file),
      claim(wanted),
      thread(caller),
      granted(std::move(callback)),
      deadline(queue.loop_, [&queue, number,
                             wanted] { queue.give_up(number, wanted.writing ? EBUSY : ENOENT); }),
      signal_check(queue.loop_, [&queue, number] { queue.interrupt(number); }) {}

bool OpenQueue::must_wait(Node& node, Claim claim) const {
  return must_wait(node, claim, nullptr);
}

bool OpenQueue::must_wait(Node& node, Claim claim, const Waiter* self) const {
  const auto is_own = [&](pid_t process) { return process == claim.process && process != 0; };
  const auto conflicts = [&](pid_t process, bool writing) {
    return !is_own(process) && (writing || claim.writing);
  };
  if (is_evicted(node)) return false;
  bool is_inside = false;
  if (const OpenFile* file = node.open_file()) {
    for (const Handle& handle : file->handles) {
      if (conflicts(handle.opener, handle.writing)) return true;
      is_inside |= is_own(handle.opener);
    }
  }
  // Those in the queue wait for this process, so it must not wait for them.
  if (is_inside) return false;
  for (const Waiter& waiter : waiters_) {
    if (&waiter == self) break;
    if (waiter.node == &node && conflicts(waiter.claim.process, waiter.claim.writing)) return true;
  }
  return false;
}

Ticket OpenQueue::wait(Node& node, Claim claim, pid_t thread, Granted granted) {
  Waiter& waiter =
      waiters_.emplace_back(*this, Ticket{++last_ticket_}, node, claim, thread, std::move(granted));
  waiter.deadline.set(timeout_);
  return waiter.ticket;
}

void OpenQueue::serve(Node& node) {
  for (auto waiter = waiters_.begin(); waiter != waiters_.end();) {
    if (waiter->node != &node || must_wait(node, waiter->claim, &*waiter)) {
      ++waiter;
      continue;
    }
    const Granted granted = std::move(waiter->granted);
    waiters_.erase(waiter);
    granted({});
    waiter = waiters_.begin();  // the callback may have closed the file again, and served others
  }
}

// A program does not expect EINTR for being stopped. The kernel reports only the first signal, so
// after one that ends nothing, the thread is looked at again and again.
void OpenQueue::interrupt(Ticket ticket) {
  const auto waiter = std::ranges::find(waiters_, ticket, &Waiter::ticket);
  if (waiter == waiters_.end()) return;
  if (processes_.is_interrupted(waiter->thread)) return give_up(ticket, EINTR);
  waiter->signal_check.set(std::chrono::milliseconds(50));
}

void OpenQueue::give_up(Ticket ticket, int code) {
  const auto waiter = std::ranges::find(waiters_, ticket, &Waiter::ticket);
  if (waiter == waiters_.end()) return;
  const NodeRef node = waiter->node;
  const Granted granted = std::move(waiter->granted);
  waiters_.erase(waiter);
  granted(fail(code));
  serve(*node);
}

void OpenQueue::cancel_all() {
  for (const Waiter& waiter : waiters_) waiter.granted(fail(EIO));
  waiters_.clear();
}

}  // namespace lrufs::cache
