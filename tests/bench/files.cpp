#include "tests/bench/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>
#include <string_view>
#include <utility>

#include "store/util/descriptor.h"

namespace lrufs::bench {
namespace {

constexpr std::size_t kPageSize = 4096;

tl::unexpected<Error> cannot(const char* action, const std::string& path) {
  const int code = errno;
  return fail_system(code, std::string("cannot ") + action + " " + path);
}

}  // namespace

Files::Files(std::uint64_t size, std::uint64_t folders, std::string suffix, Filling filling)
    : size_(size),
      folders_(folders),
      suffix_(std::move(suffix)),
      filling_(filling),
      buffer_(std::clamp<std::uint64_t>(size, kPageSize, kBlockSize), '\0') {}

std::string Files::path_of(Key key) const {
  return folder_name(key % folders_) + '/' + file_name(key) + suffix_;
}

std::string_view Files::bytes_of(Key key, std::uint64_t offset, std::size_t length) const {
  if (filling_ == Filling::kData) return contents(key, offset, length);
  static const std::string zeros(kBlockSize, '\0');
  return {zeros.data(), length};
}

Result<> Files::make_folders() const {
  for (std::uint64_t index = 0; index < folders_; ++index) {
    const std::string name = folder_name(index);
    if (::mkdir(name.c_str(), 0755) != 0 && errno != EEXIST) return cannot("make", name);
  }
  return {};
}

Result<> Files::write_file(const std::string& path, Key key, Durability durability) const {
  Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644));
  if (!file) return cannot("create", path);
  if (filling_ == Filling::kHole && ::ftruncate(file.get(), static_cast<off_t>(size_)) != 0) {
    return cannot("extend", path);
  }
  for (std::uint64_t offset = 0; filling_ == Filling::kData && offset < size_;) {
    const std::uint64_t length = std::min(size_ - offset, kBlockSize - offset % kBlockSize);
    const std::string_view bytes = bytes_of(key, offset, length);
    const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
    if (written < 0) return cannot("write", path);
    offset += written;
  }
  if (durability == Durability::kFsync && ::fsync(file.get()) != 0) return cannot("fsync", path);
  if (::close(file.release()) != 0) return cannot("close", path);
  return {};
}

Result<> Files::put(Key key, Durability durability) const {
  return write_file(path_of(key), key, durability);
}

Result<> Files::put_through_rename(Key key) const {
  const std::string path = path_of(key);
  const std::string temporary = path + ".tmp";
  if (auto written = write_file(temporary, key, Durability::kNone); !written) return written;
  if (std::rename(temporary.c_str(), path.c_str()) != 0) return cannot("rename", temporary);
  return {};
}

Result<> Files::overwrite(Key key, std::uint64_t count) const {
  const std::string path = path_of(key);
  const Descriptor file(::open(path.c_str(), O_WRONLY));
  if (!file) return cannot("open", path);
  std::mt19937_64 random(key);
  for (; count > 0; --count) {
    const std::uint64_t offset = random() % (size_ / kBlockSize) * kBlockSize;
    const std::string_view bytes = bytes_of(key, offset, kBlockSize);
    const ssize_t written =
        ::pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written != std::ssize(bytes)) return cannot("write", path);
  }
  return {};
}

Result<> Files::remove(Key key) const {
  const std::string path = path_of(key);
  if (::unlink(path.c_str()) != 0) return cannot("remove", path);
  return {};
}

Result<> Files::read_and_compare(int fd, Key key, std::uint64_t offset, std::size_t length,
                                 std::size_t compared) {
  const ssize_t got = ::pread(fd, buffer_.data(), length, static_cast<off_t>(offset));
  if (got < 0) return cannot("read", file_name(key));
  if (std::cmp_not_equal(got, length) || !buffer_.starts_with(bytes_of(key, offset, compared))) {
    return fail(EIO, "wrong bytes in " + file_name(key) + " at " + std::to_string(offset));
  }
  return {};
}

Result<> Files::hit(Key key, Check check) {
  const std::string path = path_of(key);
  const Descriptor file(::open(path.c_str(), O_RDONLY));
  if (!file) return cannot("open", path);
  for (std::uint64_t offset = 0; offset < size_; offset += kBlockSize) {
    const std::size_t length = std::min(size_ - offset, kBlockSize);
    const std::size_t compared = check == Check::kAllBytes ? length : std::min(length, kPageSize);
    auto same = read_and_compare(file.get(), key, offset, length, compared);
    if (!same) return same;
  }
  return {};
}

Result<> Files::skim_mapped(Key key, std::uint64_t from) const {
  const std::string path = path_of(key);
  const Descriptor file(::open(path.c_str(), O_RDONLY));
  if (!file) return cannot("open", path);
  void* mapping = ::mmap(nullptr, size_, PROT_READ, MAP_SHARED, file.get(), 0);
  if (mapping == MAP_FAILED) return cannot("map", path);
  const std::string_view bytes(static_cast<const char*>(mapping), size_);
  bool same = true;
  const std::uint64_t pages = (size_ + kPageSize - 1) / kPageSize;
  for (std::uint64_t page = 0; same && page < pages; ++page) {
    const std::uint64_t offset = (from / kPageSize + page) % pages * kPageSize;
    const std::string_view start = bytes.substr(offset, offset % kBlockSize == 0 ? kPageSize : 1);
    same = start == bytes_of(key, offset, start.size());
  }
  ::munmap(mapping, size_);
  return same ? Result<>{} : fail(EIO, "wrong bytes in " + path);
}

Result<> Files::read_page(Key key, std::uint64_t offset) {
  const std::string path = path_of(key);
  const Descriptor file(::open(path.c_str(), O_RDONLY));
  if (!file) return cannot("open", path);
  return read_and_compare(file.get(), key, offset, kPageSize, kPageSize);
}

Result<> Files::read_at_random(Key key, std::uint64_t seed, std::uint64_t count) {
  if (size_ < kPageSize) return fail(EINVAL, "size must be at least that of a page");
  const std::string path = path_of(key);
  const Descriptor file(::open(path.c_str(), O_RDONLY));
  if (!file) return cannot("open", path);
  std::mt19937_64 random(seed);
  for (; count > 0; --count) {
    const std::uint64_t offset = random() % (size_ / kPageSize) * kPageSize;
    auto same = read_and_compare(file.get(), key, offset, kPageSize, kPageSize);
    if (!same) return same;
  }
  return {};
}

Result<> Files::miss(Key key) const {
  const std::string path = path_of(key);
  const Descriptor file(::open(path.c_str(), O_RDONLY));
  if (file) return fail(EEXIST, path + " should be absent");
  if (errno != ENOENT) return cannot("open", path);
  return {};
}

Result<> Files::look_up(Key key) const {
  const std::string path = path_of(key);
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return cannot("stat", path);
  return {};
}

}  // namespace lrufs::bench
