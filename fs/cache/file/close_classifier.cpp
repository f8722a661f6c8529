#include "fs/cache/file/close_classifier.h"

#include <algorithm>

namespace lrufs::cache {

Close Closers::judge(Handle& handle, const Caller& caller) {
  const Node& node = *handle.node;
  const pid_t process = processes_.of(caller.thread, handle.opener);
  const bool is_opener = process == handle.opener;
  const bool is_writer = is_opener || std::ranges::count(handle.writers, process) > 0;
  if (is_writer && would_be_cut_short(handle) && processes_.is_dying_of_signal(caller.thread)) {
    return Close::kKilled;
  }
  if (!is_opener) return Close::kInPassing;

  // A shell closes the descriptor that it has just redirected, before any data, and a copy of it
  // whenever a builtin is redirected elsewhere. Counting then would evict for a file that may yet
  // be rejected. Looking at its descriptors is slow, so that waits until it matters.
  handle.may_be_redirected |= !handle.written;
  if (handle.may_be_redirected && node.has_name() && would_evict() &&
      processes_.is_redirected_to(caller.thread, (mount_point_ / path_of(node)).native())) {
    return Close::kInPassing;
  }
  return Close::kByOpener;
}

// Databases and appended logs are whole at any moment, and a kept file is its user's to remove.
bool Closers::would_be_cut_short(const Handle& handle) {
  const Node& node = *handle.node;
  if (node.atomic || node.shared) return node.unfinished || handle.written;
  return node.unfinished && handle.streaming && node.entry->standing != Entry::Standing::kKept;
}

bool Closers::would_evict() const {
  policy::Budget counted = budget_;
  counted.uncounted = {};
  return counted.exceeded().has_value();
}

}  // namespace lrufs::cache
