#include "fs/cache/file/open_queue.h"

#include <algorithm>

#include "fs/cache/file/open_file.h"

namespace lrufs::cache {

Turns::Waiter::Waiter(Turns& turns, Ticket number, Node& file, Claim wanted, Granted callback)
    : ticket(number),
      node(&file),
      claim(wanted),
      granted(std::move(callback)),
      deadline(turns.loop_, [&turns, number, wanted] {
        turns.give_up(number, wanted.writing ? EBUSY : ENOENT);
      }) {}

bool Turns::must_wait(Node& node, Claim claim) const {
  return must_wait(node, claim, nullptr);
}

bool Turns::must_wait(Node& node, Claim claim, const Waiter* self) const {
  const auto conflicts = [&](pid_t process, bool writing) {
    return process != claim.process && (writing || claim.writing);
  };
  if (node.is_evicted()) return false;
  bool is_inside = false;
  if (const OpenFile* file = node.open_file()) {
    for (const Handle& handle : file->handles) {
      if (conflicts(handle.opener, handle.writing)) return true;
      is_inside |= handle.opener == claim.process;
    }
  }
  // Those in line wait for this process, so it must not wait for them.
  if (is_inside) return false;
  for (const Waiter& waiter : waiters_) {
    if (&waiter == self) break;
    if (waiter.node == &node && conflicts(waiter.claim.process, waiter.claim.writing)) return true;
  }
  return false;
}

Turns::Ticket Turns::wait(Node& node, Claim claim, Granted granted) {
  Waiter& waiter =
      waiters_.emplace_back(*this, Ticket{++last_ticket_}, node, claim, std::move(granted));
  waiter.deadline.set(patience_);
  return waiter.ticket;
}

void Turns::serve(Node& node) {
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

void Turns::give_up(Ticket ticket, int code) {
  const auto waiter = std::ranges::find(waiters_, ticket, &Waiter::ticket);
  if (waiter == waiters_.end()) return;
  const NodeRef node = waiter->node;
  const Granted granted = std::move(waiter->granted);
  waiters_.erase(waiter);
  granted(fail(code));
  serve(*node);
}

void Turns::cancel_all() {
  for (const Waiter& waiter : waiters_) waiter.granted(fail(EIO));
  waiters_.clear();
}

}  // namespace lrufs::cache
