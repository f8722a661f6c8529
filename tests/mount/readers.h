#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "tests/support/files.h"

namespace lrufs::test {

// The kernel has a path of its own for each.
enum class ReadBy : std::uint8_t { kRead, kMmap, kSendfile };
inline constexpr std::array kWaysToRead{ReadBy::kRead, ReadBy::kMmap, ReadBy::kSendfile};

// The file's bytes from `offset` to the size that it has now. An error fails the test.
std::string read_rest(const Descriptor& file, std::uint64_t offset, ReadBy way);

}  // namespace lrufs::test
