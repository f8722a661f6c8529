#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "store/util/descriptor.h"
#include "tests/support/scratch.h"

// Ordinary file calls in the form that suits a test. Those that return an int give 0 or an errno.
namespace lrufs::test {

inline constexpr std::uint64_t kKiB = 1024;
inline constexpr std::uint64_t kMiB = 1024 * kKiB;
inline constexpr std::uint64_t kGiB = 1024 * kMiB;

using Names = std::set<std::string>;

// Incompressible bytes that follow from the name, so that any reader can verify them. A shorter
// value is a prefix of a longer one.
std::string value_of(std::string_view name, std::size_t size);

// Of a system call that has just returned `result`.
int error_of(std::int64_t result);

// Fails the test if the file cannot be opened.
Descriptor open_file(const Path& path, int flags, mode_t mode = 0644);
// Opens the file and closes it again.
int try_open(const Path& path, int flags);
int close_file(Descriptor& file);
int write_all(const Descriptor& file, std::string_view bytes);
int write_at(const Descriptor& file, std::uint64_t offset, std::string_view bytes);
// Fewer bytes only at the file's end. An error fails the test.
std::string read_at(const Descriptor& file, std::uint64_t offset, std::size_t size);
std::string read_all(const Descriptor& file);

// Writes a whole file, and makes its folders if they are missing. The first error counts.
[[nodiscard]] int try_put(const Path& path, std::string_view value);
// The same, but an error fails the test.
void put(const Path& path, std::string_view value);
// None if there is no such file. Any other error fails the test.
std::optional<std::string> get(const Path& path);

// Neither of these follows a symlink. status_of fails the test if there is no such name.
bool present(const Path& path);
struct stat status_of(const Path& path);

// The names in one folder.
Names list(const Path& folder);
// The relative paths of all but the directories under a folder.
Names files(const Path& folder);
// The bytes of disk that the files under a folder take. They may come and go meanwhile.
std::uint64_t disk_use(const Path& folder);

}  // namespace lrufs::test
