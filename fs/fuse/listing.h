#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fs/fuse/libfuse.h"

namespace lrufs::fuse {

// The reply to one request for a directory's names, each with its attributes.
class Listing {
 public:
  Listing(fuse_req_t request, std::size_t size) : request_(request), buffer_(size) {}

  // False if it does not fit. `cookie` is where the next request resumes after this name.
  bool add(std::string_view name, const fuse_entry_param& entry, std::uint64_t cookie) {
    name_ = name;
    const std::size_t room = buffer_.size() - used_;
    const std::size_t size = fuse_add_direntry_plus(
        request_, buffer_.data() + used_, room, name_.c_str(), &entry, static_cast<off_t>(cookie));
    if (size <= room) used_ += size;
    return size <= room;
  }

  // Gives whether the kernel took it.
  bool send() { return fuse_reply_buf(request_, buffer_.data(), used_) == 0; }

 private:
  fuse_req_t request_;
  std::vector<char> buffer_;
  std::size_t used_ = 0;
  std::string name_;
};

}  // namespace lrufs::fuse
