#include "fs/util/shared_log.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>

namespace lrufs::cache {
namespace {

constexpr std::uint64_t kHalfBytes = 256U << 20U;  // only what is written takes memory
constexpr std::uint64_t kOverflowed = ~std::uint64_t{0};

}  // namespace

// One store to `head` makes a change count: it has the size, times two, plus the half in use.
struct SharedLog::Memory {
  std::array<std::array<char, kHalfBytes>, 2> halves;
  std::atomic<std::uint64_t> head;
};

void SharedLog::Unmap::operator()(Memory* memory) const {
  ::munmap(memory, sizeof *memory);
}

Result<SharedLog> SharedLog::make() {
  Descriptor file(::memfd_create("lrufs-journal", MFD_CLOEXEC));
  void* memory =
      file && ::ftruncate(file.get(), sizeof(Memory)) == 0
          ? ::mmap(nullptr, sizeof(Memory), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0)
          : MAP_FAILED;
  if (memory == MAP_FAILED) return fail_system(errno, "cannot get shared memory for --keep-alive");
  return SharedLog(std::move(file), static_cast<Memory*>(memory));
}

Result<std::string> SharedLog::read(const Descriptor& file) {
  void* mapped = ::mmap(nullptr, sizeof(Memory), PROT_READ, MAP_SHARED, file.get(), 0);
  if (mapped == MAP_FAILED) return fail_system(errno, "cannot read the last daemon's journal");
  const std::unique_ptr<Memory, Unmap> memory(static_cast<Memory*>(mapped));
  const std::uint64_t head = memory->head;
  if (head == kOverflowed) return fail(EOVERFLOW, "the last daemon's journal overflowed");
  return std::string(memory->halves[head % 2].data(), head / 2);
}

std::uint64_t SharedLog::size() const {
  return memory_->head / 2;
}

void SharedLog::append(std::string_view bytes) {
  write(memory_->head % 2, size(), bytes);
}

void SharedLog::replace(std::string_view bytes) {
  const std::uint64_t former = memory_->head % 2;
  write(1 - former, 0, bytes);
  ::madvise(memory_->halves[former].data(), kHalfBytes, MADV_REMOVE);
}

void SharedLog::write(std::uint64_t half, std::uint64_t offset, std::string_view bytes) {
  const std::uint64_t end = offset + bytes.size();
  if (end <= kHalfBytes) std::ranges::copy(bytes, memory_->halves[half].data() + offset);
  memory_->head.store(end <= kHalfBytes ? (2 * end) + half : kOverflowed,
                      std::memory_order_release);
}

}  // namespace lrufs::cache
