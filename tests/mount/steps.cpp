#include "tests/mount/steps.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <system_error>

namespace lrufs::test {

void put_each(const Mount& cache, const Args& names, std::size_t size) {
  for (const std::string& name : names) cache.put(name, value_of(name, size));
}

void put_fillers(const Mount& cache, int count, std::size_t size) {
  for (int i = 0; i < count; ++i) put_each(cache, {"filler" + std::to_string(i)}, size);
}

testing::AssertionResult holds(const Mount& cache, const Path& name, const std::string& value) {
  const std::optional<std::string> found = cache.get(name);
  if (!found) return testing::AssertionFailure() << name << " is absent";
  if (*found == value) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << name << " has " << found->size() << " bytes, should have " << value.size()
         << ", and differs at " << std::ranges::mismatch(*found, value).in1 - found->begin();
}

Descriptor create(const Path& path) {
  return open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
}

void make_folder(const Path& path) {
  std::filesystem::create_directories(path);
}

int touch(const Path& path) {
  return error_of(::utimensat(AT_FDCWD, path.c_str(), nullptr, AT_SYMLINK_NOFOLLOW));
}

int append(const Path& path, const std::string& bytes) {
  return write_all(open_file(path, O_WRONLY | O_APPEND), bytes);
}

int truncate_to(const Path& path, std::uint64_t size) {
  return error_of(::truncate(path.c_str(), static_cast<off_t>(size)));
}

int move(const Path& from, const Path& to, unsigned flags) {
  return error_of(::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), flags));
}

int hard_link(const Path& from, const Path& to) {
  return error_of(::link(from.c_str(), to.c_str()));
}

int soft_link(const Path& target, const Path& link) {
  return error_of(::symlink(target.c_str(), link.c_str()));
}

int erase(const Path& path) {
  return error_of(std::remove(path.c_str()));
}

void drop_cached_pages(const Descriptor& file) {
  EXPECT_EQ(::posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED), 0);
}

Process hanging_writer(const Path& path, int flags, const std::string& bytes) {
  Gate written;
  Process writer = Process::fork([&] {
    const Descriptor file = open_file(path, flags);
    if (!file || write_all(file, bytes) != 0) return 1;
    written.open();
    return ::pause();
  });
  EXPECT_TRUE(written.wait()) << "cannot write " << path << ": " << writer.out();
  return writer;
}

void wait_until_blocked_in_open(const Process& process) {
  const Path about = "/proc/" + std::to_string(process.pid());
  // A process sleeps for a moment in any open on the mount, so one look is not enough.
  int looks = 0;
  EXPECT_TRUE(eventually([&] {
    const bool blocked =
        get(about / "syscall").value_or("").starts_with(std::to_string(SYS_openat) + " ");
    looks = blocked ? looks + 1 : 0;
    return looks == 7;
  })) << "the process does not wait";
}

Mapping::Mapping(const Path& path, std::size_t size)
    : data_(static_cast<char*>(::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED,
                                      open_file(path, O_RDWR).get(), 0))),
      size_(size) {
  if (data_ == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
}

Mapping::~Mapping() {
  ::munmap(data_, size_);
}

}  // namespace lrufs::test
