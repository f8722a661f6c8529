#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "store/util/descriptor.h"
#include "store/util/error.h"

namespace lrufs::fuse {

// The flags in the kernel's first request.
std::uint64_t offered_flags(std::string_view init);

// A mount's link to the kernel, which lasts while any process holds `device`.
struct Connection {
  Descriptor device;
  // If there is one, requests are read from this instead. Closing it fails those not yet answered.
  Descriptor clone;
  dev_t number = 0;           // of the mount
  std::string init;           // the kernel's first request
  std::uint64_t granted = 0;  // the flags in the answer to it that depend on the mount

  [[nodiscard]] Connection copy() const;
  [[nodiscard]] int reader() const { return clone ? clone.get() : device.get(); }
  // False once the last mount of it is gone, or it was aborted.
  [[nodiscard]] bool is_alive() const;
  // Whether the kernel can send a dead daemon's requests again, as it can from Linux 6.9.
  [[nodiscard]] bool can_resend() const;
  void resend() const;
  // Whether the kernel surely clears the rest of a page that it is given in part: CVE-2024-44947.
  [[nodiscard]] bool can_fill_pages() const;
  // Whether a request with this number was read and not answered.
  [[nodiscard]] bool is_unanswered(std::uint64_t request) const;
  Result<> make_clone();
};

}  // namespace lrufs::fuse
