#include "tests/support/files.h"

#include <dirent.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <functional>
#include <map>
#include <random>

namespace lrufs::test {
namespace {

void expect_no_error(int error, std::string_view call, const Path& path = {}) {
  if (error != 0) ADD_FAILURE() << call << " " << path << ": " << std::strerror(error);
}

// Each name with its d_type, which needs no stat and follows no symlink. Empty if the folder left.
std::map<std::string, int> typed_names(const Path& folder) {
  std::map<std::string, int> names;
  DIR* stream = ::opendir(folder.c_str());
  if (stream == nullptr) {
    if (errno != ENOENT) expect_no_error(errno, "opendir", folder);
    return names;
  }
  while (const dirent* entry = ::readdir(stream)) {
    const bool is_new = names.emplace(entry->d_name, entry->d_type).second;
    EXPECT_TRUE(is_new) << folder << " lists " << entry->d_name << " twice";
  }
  ::closedir(stream);
  names.erase(".");
  names.erase("..");
  return names;
}

void add_files(const Path& root, const Path& folder, Names& found) {
  for (const auto& [name, type] : typed_names(root / folder)) {
    if (type == DT_DIR) {
      add_files(root, folder / name, found);
    } else {
      found.insert(folder / name);
    }
  }
}

}  // namespace

std::string value_of(std::string_view name, std::size_t size) {
  std::mt19937_64 random(std::hash<std::string_view>{}(name));
  std::string value(size + sizeof(std::uint64_t), '\0');
  for (std::size_t at = 0; at < size; at += sizeof(std::uint64_t)) {
    const std::uint64_t word = random();
    std::memcpy(&value[at], &word, sizeof word);
  }
  value.resize(size);
  return value;
}

int error_of(std::int64_t result) {
  return result < 0 ? errno : 0;
}

Descriptor open_file(const Path& path, int flags, mode_t mode) {
  Descriptor file(::open(path.c_str(), flags | O_CLOEXEC, mode));
  expect_no_error(error_of(file.get()), "open", path);
  return file;
}

int try_open(const Path& path, int flags) {
  Descriptor file(::open(path.c_str(), flags | O_CLOEXEC, 0644));
  return file ? close_file(file) : errno;
}

int close_file(Descriptor& file) {
  return error_of(::close(file.release()));
}

int write_all(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
    if (written < 0) return errno;
    bytes.remove_prefix(written);
  }
  return 0;
}

int write_at(const Descriptor& file, std::uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written =
        ::pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0) return errno;
    bytes.remove_prefix(written);
    offset += written;
  }
  return 0;
}

std::string read_at(const Descriptor& file, std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  std::size_t filled = 0;
  while (filled < size) {
    const ssize_t got =
        ::pread(file.get(), &bytes[filled], size - filled, static_cast<off_t>(offset + filled));
    expect_no_error(error_of(got), "read");
    if (got <= 0) break;
    filled += got;
  }
  bytes.resize(filled);
  return bytes;
}

std::string read_all(const Descriptor& file) {
  std::string bytes;
  for (std::size_t step = 16 * kKiB;; step *= 2) {
    const std::string piece = read_at(file, bytes.size(), step);
    bytes += piece;
    if (piece.size() < step) return bytes;
  }
}

int try_put(const Path& path, std::string_view value) {
  constexpr int kFlags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
  Descriptor file(::open(path.c_str(), kFlags, 0644));
  if (!file && errno == ENOENT) {
    std::error_code error;
    std::filesystem::create_directories(path.parent_path(), error);
    if (error) return error.value();
    file = Descriptor(::open(path.c_str(), kFlags, 0644));
  }
  if (!file) return errno;
  const int write_error = write_all(file, value);
  const int close_error = close_file(file);
  return write_error != 0 ? write_error : close_error;
}

void put(const Path& path, std::string_view value) {
  expect_no_error(try_put(path, value), "put", path);
}

std::optional<std::string> get(const Path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file) return read_all(file);
  if (errno != ENOENT) expect_no_error(errno, "open", path);
  return std::nullopt;
}

bool present(const Path& path) {
  struct stat status{};
  const int error = error_of(::lstat(path.c_str(), &status));
  if (error != ENOENT) expect_no_error(error, "lstat", path);
  return error == 0;
}

struct stat status_of(const Path& path) {
  struct stat status{};
  expect_no_error(error_of(::lstat(path.c_str(), &status)), "lstat", path);
  return status;
}

Names list(const Path& folder) {
  Names names;
  for (const auto& [name, type] : typed_names(folder)) names.insert(name);
  return names;
}

Names files(const Path& folder) {
  Names found;
  add_files(folder, {}, found);
  return found;
}

std::uint64_t disk_use(const Path& folder) {
  std::uint64_t total = 0;
  for (const std::string& name : files(folder)) {
    struct stat status{};
    if (::lstat((folder / name).c_str(), &status) == 0) total += status.st_blocks * 512;
  }
  return total;
}

}  // namespace lrufs::test
