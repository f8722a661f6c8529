#include "fs/cache/persist/admission.h"

namespace lrufs::cache {
namespace {

using store::Change;
using store::Room;

// Whoever changes a name holds its directory locked, and so keeps readers waiting too.
constexpr std::chrono::seconds kLongestMetadataWait{5};

// A full disk rejects the file that would grow, which is not decided here.
bool admits(Room room) {
  return room == Room::kReady || room == Room::kFull;
}

}  // namespace

bool Admission::is_open(Change change) {
  if (!queue_of(change).empty() || !admits(store_.room(change))) return false;
  if (change == Change::kMetadata) hung_since_.reset();
  return true;
}

void Admission::wait(Change change, std::size_t bytes, Reply<> admitted) {
  queue_of(change).push_back({std::move(admitted), bytes});
  bytes_ += bytes;
  if (queue_of(change).size() == 1) resume(change);
}

void Admission::resume() {
  resume(Change::kMetadata);
  resume(Change::kContents);
}

void Admission::cancel_all() {
  for (const Change change : {Change::kMetadata, Change::kContents}) {
    while (!queue_of(change).empty()) answer_first(change, fail(EIO));
  }
}

std::deque<Admission::Waiter>& Admission::queue_of(Change change) {
  return change == Change::kContents ? contents_ : metadata_;
}

void Admission::resume(Change change) {
  while (!queue_of(change).empty()) {
    const Room room = store_.room(change);
    bool gives_up = room == Room::kFailed;
    if (room == Room::kHung) {
      const auto time = EventLoop::Clock::now();
      if (!hung_since_) hung_since_ = time;
      gives_up =
          change == Change::kContents ? is_saturated() : time - *hung_since_ > kLongestMetadataWait;
    } else {
      hung_since_.reset();
    }
    if (!admits(room) && !gives_up) {
      writer_.commit();  // what it holds may be what frees room
      return timer_.set(std::chrono::seconds(1));
    }
    answer_first(change, gives_up ? Result<>(fail(EIO)) : Result<>());
    writer_.commit_if_due();
  }
}

void Admission::answer_first(Change change, const Result<>& result) {
  const Waiter waiter = std::move(queue_of(change).front());
  queue_of(change).pop_front();
  bytes_ -= waiter.bytes;
  waiter.admitted(result);
}

}  // namespace lrufs::cache
