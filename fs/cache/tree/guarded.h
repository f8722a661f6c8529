#pragma once

namespace lrufs::cache {

// State on which sums or the order of eviction depend. Anyone may read it. Only Entries can change
// it, and brings those up to date as it does.
template <typename Facts>
class Guarded {
 public:
  const Facts* operator->() const { return &facts_; }
  const Facts& operator*() const { return facts_; }

 private:
  friend class Entries;

  [[no_unique_address]] Facts facts_;
};

}  // namespace lrufs::cache
