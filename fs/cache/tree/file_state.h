#pragma once

#include <cstdint>

namespace lrufs::cache {

// What a regular file's bytes are worth. Any other node is kComplete.
//
//   kRemote ---- fetched ----> kComplete <-- finished -- kWriting
//                              kComplete --- begun ----> kWriting --- rejected --> kRejected
//                              either of these two ------------------ killed ----> kAbandoned
enum class FileState : std::uint8_t {
  kRemote,     // only in the shared tier so far: see Placeholders
  kWriting,    // unfinished: a crash removes it
  kComplete,   // finished, though it may be edited in place
  kAbandoned,  // a writer was killed; it has no name, and cannot be read
  kRejected,   // a write failed; it has no name and no bytes
};

enum class FileEvent {
  kFetched,  // or given up on, and then the node is evicted
  kBegun,    // created, or opened with O_TRUNC
  kFinished,
  kWriterKilled,
  kRejected,
};

// An event that means nothing in a state leaves it as it is.
constexpr FileState after(FileState state, FileEvent event) {
  using enum FileState;
  switch (event) {
    case FileEvent::kFetched:
      return state == kRemote ? kComplete : state;
    case FileEvent::kBegun:
      return kWriting;
    case FileEvent::kFinished:
      return state == kWriting ? kComplete : state;
    case FileEvent::kWriterKilled:
      return state == kWriting || state == kComplete ? kAbandoned : state;
    case FileEvent::kRejected:
      return state == kWriting || state == kAbandoned ? kRejected : state;
  }
  return state;
}

}  // namespace lrufs::cache
