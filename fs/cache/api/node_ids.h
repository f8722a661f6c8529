#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>

#include "store/records.h"

namespace lrufs::cache {

// The kernel's id for a node is its inode number, which lasts from one daemon to the next. A file
// whose edits a crash has undone gets another. To the kernel that makes it another file, so none of
// the pages that it has cached is mixed with what the store holds.
class NodeIds {
 public:
  using Renewals = absl::flat_hash_map<store::InodeNumber, std::uint16_t>;

  [[nodiscard]] std::uint64_t id_of(store::InodeNumber number) const {
    const auto found = renewals_.empty() ? renewals_.end() : renewals_.find(number);
    const std::uint64_t count = found != renewals_.end() ? found->second : 0;
    return static_cast<std::uint64_t>(number) | (count << kNumberBits);
  }

  // For a former id it gives a number that no node has.
  [[nodiscard]] store::InodeNumber number_of(std::uint64_t id) const {
    const store::InodeNumber number{id & ((std::uint64_t{1} << kNumberBits) - 1)};
    return id_of(number) == id ? number : store::InodeNumber{0};
  }

  // How often each file has got another id.
  Renewals& renewals() { return renewals_; }

 private:
  static constexpr unsigned kNumberBits = 46;

  Renewals renewals_;
};

}  // namespace lrufs::cache
