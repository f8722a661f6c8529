#pragma once

#include <boost/intrusive/set.hpp>
#include <compare>
#include <cstdint>

namespace lrufs::policy {

// All entries of one tier are evicted before any of the next.
enum class Tier : std::uint8_t {
  kProbation,  // only under LIRS
  kMain,
  kSpared,  // for a running program, until nothing else can leave
  kKept,
};

// A place in the order of eviction. Each use takes the next value of a counter, so uses are equal
// only among parts of what was once one entry.
struct Rank {
  Tier tier = Tier::kProbation;
  std::uint64_t use = 0;
  std::uint64_t tie = 0;

  auto operator<=>(const Rank&) const = default;
};

using OrderHook =
    boost::intrusive::set_base_hook<boost::intrusive::optimize_size<true>,
                                    boost::intrusive::link_mode<boost::intrusive::normal_link>>;

// Items by their `rank()`, the next victim first. It owns none of them. An item whose rank has
// changed must be erased before anything else is done.
template <typename Item>
class Order {
 public:
  [[nodiscard]] Item* first() const { return at(items_.begin()); }
  [[nodiscard]] Item* last() const { return items_.empty() ? nullptr : &*items_.rbegin(); }
  [[nodiscard]] Item* after(Item& item) const { return at(++items_.iterator_to(item)); }
  // The first item of this rank or a later one.
  [[nodiscard]] Item* from(Rank rank) const { return at(items_.lower_bound(rank)); }

  // O(1) for an item that was just used or has never been, and O(log n) for any other.
  void insert(Item& item) {
    items_.insert(item.rank().use == 0 ? items_.begin() : items_.end(), item);
  }
  void erase(Item& item) { items_.erase(items_.iterator_to(item)); }

 private:
  struct RankOf {
    using type = Rank;
    Rank operator()(const Item& item) const { return item.rank(); }
  };
  using Items = boost::intrusive::multiset<Item, boost::intrusive::key_of_value<RankOf>,
                                           boost::intrusive::constant_time_size<false>>;

  Item* at(const typename Items::iterator& place) const {
    return place == items_.end() ? nullptr : &*place;
  }

  mutable Items items_;
};

}  // namespace lrufs::policy
