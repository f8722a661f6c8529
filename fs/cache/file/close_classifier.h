#pragma once

#include <filesystem>

#include "fs/cache/file/open_file.h"
#include "fs/cache/tree/caller.h"
#include "fs/util/processes.h"
#include "policy/budget.h"

namespace lrufs::cache {

// What one close() of a writing descriptor means for its file.
enum class Close {
  kInPassing,  // by a child, or of a copy that the opener can still write through
  kByOpener,   // time to count the bytes
  kKilled,     // by a writer whose death leaves the value cut short
};

// The kernel reports every close() alike. This tells them apart, by looking at who closes.
class Closers {
 public:
  Closers(Processes& processes, const policy::Budget& budget, std::filesystem::path mount_point)
      : processes_(processes), budget_(budget), mount_point_(std::move(mount_point)) {}

  Close judge(Handle& handle, const Caller& caller);

 private:
  static bool would_be_cut_short(const Handle& handle);
  [[nodiscard]] bool would_evict() const;

  Processes& processes_;
  const policy::Budget& budget_;
  std::filesystem::path mount_point_;
};

}  // namespace lrufs::cache
