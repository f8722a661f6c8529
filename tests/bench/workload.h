#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "store/util/error.h"

// Names and contents that follow from a file's key, so that any process can verify any file.
namespace lrufs::bench {

using Key = std::uint64_t;

// The longest piece that is written or read in one call.
inline constexpr std::size_t kBlockSize = std::size_t{1} << 20;

// 32 hexadecimal digits, like the digests that caches use as names.
std::string file_name(Key key);

// The name of one of the folders over which files are spread: key modulo their number.
std::string folder_name(std::uint64_t index);

// The incompressible bytes of a file from `offset` on. They must lie within one block.
std::string_view contents(Key key, std::uint64_t offset, std::size_t length);

Result<std::uint64_t> parse_number(std::string_view text);

}  // namespace lrufs::bench
