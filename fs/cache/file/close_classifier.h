#pragma once

#include "fs/cache/api/caller.h"
#include "fs/cache/entry/accounts.h"
#include "fs/cache/tree/open_file.h"
#include "fs/util/processes.h"

namespace lrufs::cache {

// What one close() of a writing descriptor means for its file.
enum class Close {
  kInPassing,  // by a child, or of a copy that the opener can still write through
  kByOpener,   // time to count the bytes
  kKilled,     // by a writer whose death leaves the value cut short
};

// The kernel reports every close() alike. This tells them apart, by looking at who closes.
class CloseClassifier {
 public:
  CloseClassifier(Processes& processes, const Entries& entries, const Accounts& accounts)
      : processes_(processes), entries_(entries), accounts_(accounts) {}

  Close classify(Handle& handle, const Caller& caller);

 private:
  [[nodiscard]] bool would_evict(const Node& node) const;

  Processes& processes_;
  const Entries& entries_;
  const Accounts& accounts_;
};

}  // namespace lrufs::cache
