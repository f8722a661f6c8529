#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "fs/util/mounts.h"
#include "store/util/descriptor.h"

namespace lrufs::cache {

// Tells which folders of one mount are bound elsewhere, as into a container.
//
// Our own table is read again only when it has changed. Another namespace's cannot be watched so,
// since that would keep it alive, and with it its mounts. It is read once for each process.
class BindMounts {
 public:
  explicit BindMounts(std::filesystem::path mount_point);

  // The paths, from the mount's root, of those that the process can write to. For 0 or a process
  // that cannot be seen, it gives those that the daemon can.
  const std::vector<std::string>& seen_by(pid_t process);

 private:
  struct Foreign {
    pid_t process = 0;
    std::vector<std::string> folders;
  };

  void read_own();
  [[nodiscard]] std::vector<std::string> folders_in(const std::vector<Mount>& mounts) const;

  std::filesystem::path mount_point_;
  Descriptor own_table_;  // polls as urgent when it has changed
  std::filesystem::path own_namespace_;
  std::optional<dev_t> device_;
  std::vector<std::string> own_;
  pid_t last_own_ = 0;
  std::vector<Foreign> foreign_;  // the latest last
};

}  // namespace lrufs::cache
