#include "fs/cache/file/close_classifier.h"

#include <algorithm>

#include "fs/cache/evict/protection.h"

namespace lrufs::cache {
namespace {

bool is_named_partial(const Node& node) {
  const std::string_view name = node.links != nullptr ? node.links->name() : "";
  return name.ends_with(".part") || name.ends_with(".partial") || name.ends_with(".incomplete");
}

// Databases and appended logs are whole at any moment, a kept file is its user's to remove, and a
// download that says that it is partial can be resumed.
bool would_be_cut_short(const Handle& handle) {
  Node& node = *handle.node;
  const bool is_unfinished = node.is_unfinished();
  if (has_trait(node, Link::kAtomic)) return is_unfinished || handle.written;
  if (is_named_partial(node)) return false;
  if (has_trait(node, Link::kShared)) return is_unfinished || handle.written;
  if (!is_unfinished || !handle.streaming) return false;
  const Item* entry = rule_entry_of(node);
  return entry == nullptr || !is_protected(*entry, Cause::kLost);
}

}  // namespace

Close CloseClassifier::classify(Handle& handle, const Caller& caller) {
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
  if (handle.may_be_redirected && node.has_name() && would_evict(node) &&
      processes_.may_be_redirected_to(caller.thread, node.number)) {
    return Close::kInPassing;
  }
  return Close::kByOpener;
}

bool CloseClassifier::would_evict(const Node& node) const {
  const auto is_over = [](policy::Budget budget) {
    budget.uncounted = {};
    return budget.exceeded().has_value();
  };
  for (Directory* quota = Accounts::quota_at(&node.parent()->directory()); quota != nullptr;
       quota = Accounts::next_quota(*quota)) {
    if (is_over(accounts_.budget_of(*quota))) return true;
  }
  return is_over(entries_.budget());
}

}  // namespace lrufs::cache
