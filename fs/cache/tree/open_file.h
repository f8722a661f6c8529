#pragma once

#include <absl/container/inlined_vector.h>
#include <sys/types.h>

#include <boost/intrusive/list.hpp>
#include <cstdint>
#include <optional>
#include <tuple>

#include "fs/cache/api/calls.h"
#include "fs/cache/tree/node.h"

namespace lrufs::cache {

// What has been done through a handle. A daemon hands it over as it is.
struct HandleState {
  void note_change() {
    written = owes_use = true;
    closed_by_opener = false;
  }
  auto fields() {
    return std::tie(opener, writing, streaming, began, written, owes_use, closed_by_opener,
                    may_be_redirected, writers);
  }

  pid_t opener = 0;  // looked up only where it can matter; 0 if it cannot be seen
  bool writing = false;
  bool streaming = false;          // write-only without O_APPEND: how whole values are written
  bool began = false;              // it created or emptied the file
  bool written = false;            // ever
  bool owes_use = false;           // written since it last counted as a use
  bool closed_by_opener = false;   // since the last write
  bool may_be_redirected = false;  // its opener closed a copy before any write
  absl::InlinedVector<pid_t, 4> writers;  // the last few processes that wrote
};

// One open(), shared by all descriptors that were duplicated or inherited from it.
struct Handle
    : HandleState,
      boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  HandleId id{};
  NodeRef node;
  bool flushed = false;   // ever: some close() of it has been answered
  pid_t last_writer = 0;  // a thread
};

struct OpenFacts {
  // Whether its bytes are an addition to its folders. The numbers are handed over.
  enum class Adds : std::uint8_t {
    kNothing,  // it had some before
    kIfWritten,
    kPending,  // until its writers are done
  };

  std::uint64_t uncounted_bytes = 0;  // never more than its size
  Adds adds = Adds::kNothing;
};

// The state of a regular file for as long as it is open.
struct OpenFile : Detail {
  Guarded<OpenFacts> facts;
  boost::intrusive::list<Handle> handles;
  std::uint32_t writing_handles = 0;
  bool may_get_name = false;  // it was made with O_TMPFILE
  // For a new value that has only been appended to: up to here, writes have filled whole pages.
  std::optional<std::uint64_t> whole_pages_end;

  int rejection = 0;            // the errno of the last write that was refused
  bool caused_removal = false;  // so a close must wait for the kernel to hear of it
  bool left_backlog = false;    // and for evictions that it has caused but not seen done
};

}  // namespace lrufs::cache
