#include "store/disk/sync_marker.h"

#include <endian.h>
#include <fcntl.h>

#include <array>
#include <tuple>

namespace lrufs::store {
namespace {

// The number and its complement.
using Words = std::array<std::uint64_t, 2>;

}  // namespace

SyncMarker::SyncMarker(const std::filesystem::path& path)
    : file_(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)) {}

void SyncMarker::record(std::uint64_t transaction) const {
  const Words words{htobe64(transaction), htobe64(~transaction)};
  if (file_) std::ignore = ::pwrite(file_.get(), words.data(), sizeof words, 0);
}

std::uint64_t SyncMarker::read(const std::filesystem::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  Words words{};
  if (!file || ::read(file.get(), words.data(), sizeof words) != sizeof words) return 0;
  return words[0] == ~words[1] ? be64toh(words[0]) : 0;
}

}  // namespace lrufs::store
