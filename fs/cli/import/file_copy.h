#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "fs/cli/import/directory.h"
#include "store/util/descriptor.h"
#include "store/util/error.h"

// Copying from one open file to another. A failure that has no Error has set errno.
namespace lrufs::cli {

// Copies into an empty file, and leaves holes as holes. `on_copied` hears of each piece, holes
// included, and stops the copy by failing. Other errors have only a code.
Result<> copy_contents(const Descriptor& from, const Descriptor& to, std::span<char> buffer,
                       const std::function<Result<>(std::uint64_t bytes)>& on_copied);

// `symlink` is open with O_PATH.
std::optional<std::string> read_symlink_text(const Descriptor& symlink);

// Copies the `user.*` attributes and the ACLs, and gives whether `to` took them all. Either may be
// open with O_PATH.
bool copy_extended_attributes(const Descriptor& from, const Descriptor& to);

// Sets the mode, the times and, if this user may, the owner. `file` may be open with O_PATH.
bool set_attributes(const Descriptor& file, const FileStatus& status);

}  // namespace lrufs::cli
