#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace lrufs::fuse {

// How many requests of each kind the kernel has sent. Their number decides most of the speed.
class RequestCounts {
 public:
  // `request` is as it was read from /dev/fuse. Those for the .lrufs files are left out.
  void add(const void* request);
  [[nodiscard]] std::string json() const;

  void save(std::string& state) const;
  void restore(std::string_view state);

 private:
  std::array<std::uint64_t, 64> by_opcode_{};
  std::uint64_t total_ = 0;
};

}  // namespace lrufs::fuse
