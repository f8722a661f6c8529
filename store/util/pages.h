#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdint>

namespace lrufs {

struct ByteRange {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
};

// The pages that lie wholly in `bytes`. Of a write to a new file, the kernel keeps only these.
inline ByteRange whole_pages(ByteRange bytes) {
  static const std::uint64_t page = ::sysconf(_SC_PAGESIZE);
  const std::uint64_t first = (bytes.first + page - 1) / page * page;
  return {first, std::max(first, bytes.end / page * page)};
}

}  // namespace lrufs
