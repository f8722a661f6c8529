#pragma once

#include <string>

#include "fs/cache/file/file_io.h"
#include "fs/cache/names/name_ops.h"
#include "fs/cache/tree/tree.h"
#include "fs/util/event_loop.h"
#include "policy/rules.h"
#include "store/remote/tier.h"

namespace lrufs::cache {

// Whether the rules share a file of this name.
bool is_shared_name(const policy::Rules& rules, Place place);

// Hands finished files under shared names to the tier, which reads them back piece by piece.
//
// A queued upload holds no file, so eviction never waits for the network. Nor can it mix two
// values: it is called off if the file is `edited` when a piece is read, and every edit that has
// ended has queued the path anew, which calls it off too.
class Uploads {
 public:
  struct Parts {
    remote::Tier& tier;
    Loop& loop;
    Tree& tree;
    Contents& contents;
    const policy::Rules& rules;
  };

  explicit Uploads(const Parts& parts) : parts_(parts) {}

  // Under each of its names.
  void send_file(const Node& node);
  // The file of this name, or all files beneath it.
  void send_beneath(const Link& link);

 private:
  void send(const Link& link);
  void read(const std::string& path, InodeNumber number, std::uint64_t offset, std::size_t length,
            std::string& bytes, const Done& done);

  Parts parts_;
};

}  // namespace lrufs::cache
