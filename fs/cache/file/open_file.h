#pragma once

#include <absl/container/inlined_vector.h>
#include <sys/types.h>

#include <cstdint>
#include <list>

#include "fs/cache/tree/node.h"

namespace lrufs::cache {

// One open(), shared by all descriptors that were duplicated or inherited from it.
struct Handle {
  NodeRef node;
  std::list<Handle>::iterator place;  // in its OpenFile
  pid_t opener = 0;                   // looked up only where it can matter

  bool writing = false;
  bool streaming = false;  // write-only without O_APPEND: how whole values are written
  bool direct = false;     // its writes bypass the page cache

  bool written = false;                   // ever
  bool owes_use = false;                  // written since it last counted as a use
  bool closed_by_opener = false;          // since the last write
  bool may_be_redirected = false;         // its opener closed a copy before any write
  pid_t last_writer = 0;                  // a thread
  absl::InlinedVector<pid_t, 4> writers;  // the last few processes that wrote

  void note_change() {
    written = owes_use = true;
    closed_by_opener = false;
  }
};

// The state of a regular file for as long as it is open.
struct OpenFile : Detail {
  std::list<Handle> handles;
  std::uint32_t writing_handles = 0;

  std::uint64_t counted_bytes = 0;  // never more than its size
  bool is_new = false;              // created by one of these handles, and not finished since
  bool never_counted = false;

  int failure = 0;              // the errno of every later write and close
  bool abandoned = false;       // a writer was killed; it goes at the last close
  bool rejected = false;        // counted as a rejection already
  bool caused_removal = false;  // so a close must wait for the kernel to hear of it
  bool ever_shared = false;     // it has had two handles at once
};

}  // namespace lrufs::cache
