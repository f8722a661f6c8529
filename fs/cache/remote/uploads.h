#pragma once

#include <string>

#include "fs/cache/parts.h"
#include "store/remote/tier.h"

namespace lrufs::cache {

// Whether the rules share a file of this name.
bool is_shared_name(const policy::Rules& rules, Place place);

// Hands finished files under shared names to the tier, which reads them back piece by piece.
//
// A queued upload holds no file, so eviction never waits for the network. Nor can it mix two
// values: it is cancelled if the file is `edited` when a piece is read, and every edit that has
// ended has queued the path anew, which cancels it too.
class Uploads {
 public:
  Uploads(Parts& parts, remote::Tier& tier) : parts_(parts), tier_(tier) {}

  // Under each of its names.
  void send_file(const Node& node);
  void send(const Link& link);

 private:
  void read(const std::string& path, InodeNumber number, std::uint64_t offset, std::size_t length,
            std::string& bytes, const Done& done);

  Parts& parts_;
  remote::Tier& tier_;
};

}  // namespace lrufs::cache
