#include "tests/mount/readers.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

namespace lrufs::test {
namespace {

std::string read_mapped(const Descriptor& file, std::uint64_t offset, std::uint64_t end) {
  void* const mapping = ::mmap(nullptr, end, PROT_READ, MAP_SHARED, file.get(), 0);
  EXPECT_NE(mapping, MAP_FAILED);
  if (mapping == MAP_FAILED) return {};
  std::string bytes(static_cast<const char*>(mapping) + offset, end - offset);
  ::munmap(mapping, end);
  return bytes;
}

std::string read_sent(const Descriptor& file, std::uint64_t offset, std::uint64_t end) {
  const Descriptor copy(::memfd_create("copy", MFD_CLOEXEC));
  auto at = static_cast<off_t>(offset);
  EXPECT_EQ(error_of(::sendfile(copy.get(), file.get(), &at, end - offset)), 0);
  return read_at(copy, 0, end - offset);
}

}  // namespace

std::string read_rest(const Descriptor& file, std::uint64_t offset, ReadBy way) {
  // On any FUSE filesystem, fstat may count a write that the kernel would not map yet.
  const auto end = static_cast<std::uint64_t>(::lseek(file.get(), 0, SEEK_END));
  if (end <= offset) return {};
  if (way == ReadBy::kRead) return read_at(file, offset, end - offset);
  return way == ReadBy::kMmap ? read_mapped(file, offset, end) : read_sent(file, offset, end);
}

}  // namespace lrufs::test
