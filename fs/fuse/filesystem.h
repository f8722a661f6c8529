#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fs/cache/admin.h"
#include "fs/cache/api/config.h"
#include "store/util/error.h"

namespace lrufs::fuse {

struct MountOptions {
  std::string source;                // the first column of the mount table
  std::vector<std::string> options;  // for libfuse and the kernel, such as "allow_other"
};

// A mounted cache. It starts threads, so fork before making one. It logs through spdlog's default
// logger, and handles no signals.
class Filesystem {
 public:
  // Opens and loads the store, then mounts it with the type fuse.lrufs. Until `run`, callers wait
  // and the store stays as it was.
  static Result<std::unique_ptr<Filesystem>> mount(const cache::Config& config,
                                                   const MountOptions& options);
  ~Filesystem();

  // Serves requests until the mount is gone or `stop` is called. Then unmounts, lazily if the
  // mount is busy, and closes the store.
  Result<> run();
  // Safe from any thread, and from a signal handler.
  void stop();

  // Waits a moment for the shared tier's first answer. Empty if all is well, or it has none.
  // Safe from any thread.
  [[nodiscard]] std::string remote_warning() const;

  // Valid as long as this object.
  cache::Admin& admin();

 private:
  struct Parts;
  explicit Filesystem(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace lrufs::fuse
