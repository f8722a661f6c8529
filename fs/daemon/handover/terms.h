#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "fs/util/records.h"
#include "store/util/error.h"

// What a daemon must know to go on with a mount, as records with the tags from 48 on.
namespace lrufs::handover {

// Of all handed-over state. It grows only with a change that an older release must not skip.
inline constexpr std::uint64_t kStateVersion = 1;

// From the last daemon.
struct Terms {
  static constexpr int kTag = 48;
  std::uint64_t version = kStateVersion;
  std::string mount_point;
  dev_t device = 0;
  std::string init;                    // the kernel's first request
  std::vector<std::string> flags;      // those that the store does not remember, as --NAME=VALUE
  std::vector<std::string> variables;  // the remote's, as NAME=VALUE
  std::uint64_t granted = 0;           // as in a fuse::Connection
  auto fields() { return std::tie(version, mount_point, device, init, flags, variables, granted); }
};

// From `lrufs reload`.
struct Changes {
  static constexpr int kTag = 49;
  std::string program;  // its path
  ino_t program_inode = 0;
  std::vector<std::string> flags;  // all but those of rules, which may name files
  bool has_rules = false;
  std::string rules;
  bool has_default_rules = true;
  bool has_variables = false;
  std::vector<std::string> variables;
  auto fields() {
    return std::tie(program, program_inode, flags, has_rules, rules, has_default_rules,
                    has_variables, variables);
  }
};

// From the last daemon too, so that the new one can get ready while that still serves.
struct Size {
  static constexpr int kTag = 50;
  std::uint64_t inodes = 0;
  auto fields() { return std::tie(inodes); }
};

// Refuses a newer version.
Result<Terms> read_terms(std::string_view bytes);

// The remote's variables in this process.
std::vector<std::string> aws_variables();

}  // namespace lrufs::handover
