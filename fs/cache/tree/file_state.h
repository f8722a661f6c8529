#pragma once

#include <cstdint>

namespace lrufs::cache {

// What a regular file's bytes are worth. Any other node is kComplete.
//
//   kCreated -- counted --> kNew -- finished --> kComplete <-- fetched -- kRemote
//                                kRewriting <==> kComplete      (emptied, finished)
//
// A failed write rejects an unfinished file, and a killed writer abandons any. The numbers are part
// of the handed-over state.
enum class FileState : std::uint8_t {
  kRemote,     // only in the remote so far: see Placeholders
  kRewriting,  // unfinished, and it had a value before
  kComplete,   // finished, though it may be edited in place
  kAbandoned,  // it has no name, and cannot be read
  kRejected,   // it has no name and no bytes
  kNew,        // unfinished, and it has never had a value
  kCreated,    // the same, and nothing of it counts toward the limits yet
};

enum class FileEvent {
  kFetched,  // or given up on, and then the node is evicted
  kEmptied,  // opened with O_TRUNC
  kCounted,
  kFinished,
  kWriterKilled,
  kRejected,
};

constexpr bool is_new(FileState state) {
  return state == FileState::kNew || state == FileState::kCreated;
}

// A crash removes such a file.
constexpr bool is_unfinished(FileState state) {
  return is_new(state) || state == FileState::kRewriting;
}

// An event that means nothing in a state leaves it as it is.
constexpr FileState after(FileState state, FileEvent event) {
  using enum FileState;
  switch (event) {
    case FileEvent::kFetched:
      return state == kRemote ? kComplete : state;
    case FileEvent::kEmptied:
      return is_new(state) ? state : kRewriting;
    case FileEvent::kCounted:
      return state == kCreated ? kNew : state;
    case FileEvent::kFinished:
      return is_unfinished(state) ? kComplete : state;
    case FileEvent::kWriterKilled:
      return is_unfinished(state) || state == kComplete ? kAbandoned : state;
    case FileEvent::kRejected:
      return is_unfinished(state) || state == kAbandoned ? kRejected : state;
  }
  return state;
}

}  // namespace lrufs::cache
