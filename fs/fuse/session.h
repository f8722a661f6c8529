#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <optional>

#include "fs/fuse/filesystem.h"
#include "fs/fuse/libfuse.h"
#include "store/util/error.h"

namespace lrufs::fuse {

struct Context;

struct EndSession {
  std::filesystem::path mount_point;
  std::optional<dev_t> device;  // of our mount

  // Also if the connection was aborted.
  [[nodiscard]] bool is_mounted() const;
  void operator()(fuse_session* session) const;
};

// A connection to the kernel. Destroying it unmounts, if nobody else has.
using Session = std::unique_ptr<fuse_session, EndSession>;

// Mounts, with the handlers and the kernel settings of lrufs. Reading a request never blocks.
Result<Session> mount_session(const std::filesystem::path& mount_point, const MountOptions& options,
                              Context& context);

}  // namespace lrufs::fuse
