#pragma once

#include <filesystem>
#include <memory>

#include "fs/fuse/connection.h"
#include "fs/fuse/filesystem.h"
#include "fs/fuse/libfuse.h"
#include "store/util/error.h"

namespace lrufs::fuse {

struct Context;

// libfuse on a connection, with the handlers and the kernel settings of lrufs. Reading a request
// never blocks.
class Session {
 public:
  // Mounts, and answers the kernel's first request.
  static Result<std::unique_ptr<Session>> mount(const MountOptions& options, Context& context);
  // Goes on where another daemon has stopped.
  static Result<std::unique_ptr<Session>> adopt(Connection connection, const MountOptions& options,
                                                Context& context);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  // If it has made the mount, it unmounts, unless told otherwise or somebody else has.
  ~Session();
  void set_unmounts(bool unmounts) { unmounts_ = unmounts; }

  [[nodiscard]] fuse_session* get() const { return session_; }
  [[nodiscard]] const Connection& connection() const { return connection_; }
  // Also if the connection was aborted.
  [[nodiscard]] bool is_mounted() const;

 private:
  Session(const MountOptions& options, Context& context);
  Result<> answer_init(std::uint64_t flags);
  Result<> prepare_for_crash(const cache::Config& config);

  std::filesystem::path mount_point_;
  fuse_session* session_;
  Connection connection_;
  bool is_adopted_ = false;
  bool unmounts_ = false;
};

}  // namespace lrufs::fuse
