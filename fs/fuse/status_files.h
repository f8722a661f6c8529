#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <string_view>

#include "fs/cache/stats/inspect.h"
#include "fs/fuse/libfuse.h"
#include "fs/fuse/request_counts.h"
#include "fs/report/report.h"

namespace lrufs::fuse {

// The read-only folder .lrufs, which listings of the root do not show. A file's text is fixed when
// it is opened, apart from `entries`, which is made as it is read.
class StatusFiles {
 public:
  StatusFiles(cache::Cache& cache, const RequestCounts& requests)
      : cache_(cache), requests_(requests) {}

  static bool owns(fuse_ino_t id) { return id >= kFolder && id < kFolder + kMostFiles; }
  static bool owns(fuse_ino_t parent, std::string_view name) {
    return owns(parent) || (parent == FUSE_ROOT_ID && name == report::kStatusFolder);
  }

  // Each answers its request.
  void lookup(fuse_req_t request, fuse_ino_t parent, std::string_view name) const;
  void list(fuse_req_t request, std::uint64_t offset, std::size_t size) const;
  void open(fuse_req_t request, fuse_ino_t id, fuse_file_info file);
  void read(fuse_req_t request, const fuse_file_info& file, std::uint64_t offset, std::size_t size);

  [[nodiscard]] struct stat stat(fuse_ino_t id) const;
  void release(const fuse_file_info& file) { readers_.erase(file.fh); }

 private:
  static constexpr fuse_ino_t kFolder = 2;
  static constexpr fuse_ino_t kMostFiles = 64;

  struct Reader {
    fuse_ino_t id = 0;
    std::string text;
    std::uint64_t start = 0;            // the offset of `text` in the file
    std::optional<cache::Sweep> sweep;  // while more is to come
  };

  [[nodiscard]] Reader reader_of(fuse_ino_t id) const;
  [[nodiscard]] fuse_entry_param entry(fuse_ino_t id) const;

  cache::Cache& cache_;
  const RequestCounts& requests_;
  absl::flat_hash_map<std::uint64_t, Reader> readers_;  // by file handle
  std::uint64_t last_handle_ = 0;
};

}  // namespace lrufs::fuse
