#pragma once

#include <absl/container/inlined_vector.h>
#include <sys/types.h>

#include <boost/intrusive/list.hpp>
#include <cstdint>
#include <optional>

#include "fs/cache/api/calls.h"
#include "fs/cache/tree/node.h"

namespace lrufs::cache {

// One open(), shared by all descriptors that were duplicated or inherited from it.
struct Handle
    : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  HandleId id{};
  NodeRef node;
  pid_t opener = 0;  // looked up only where it can matter; 0 if it cannot be seen

  bool writing = false;
  bool streaming = false;  // write-only without O_APPEND: how whole values are written
  bool began = false;      // it created or emptied the file

  bool written = false;                   // ever
  bool owes_use = false;                  // written since it last counted as a use
  bool closed_by_opener = false;          // since the last write
  bool flushed = false;                   // ever: some close() of it has been answered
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
  boost::intrusive::list<Handle> handles;
  std::uint32_t writing_handles = 0;

  std::uint64_t counted_bytes = 0;  // never more than its size
  bool is_new = false;              // created by one of these handles, and not finished since
  bool never_counted = false;
  bool may_get_name = false;  // it was made with O_TMPFILE

  // For a new value that has only been appended to: up to here, writes have filled whole pages.
  std::optional<std::uint64_t> whole_pages_end;

  int rejection = 0;            // the errno of the last write that was refused
  bool caused_removal = false;  // so a close must wait for the kernel to hear of it
  bool left_backlog = false;    // and for evictions that it has caused but not seen done
};

}  // namespace lrufs::cache
