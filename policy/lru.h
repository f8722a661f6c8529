#pragma once

#include <boost/intrusive/list.hpp>
#include <compare>
#include <concepts>
#include <cstdint>
#include <memory>
#include <vector>

namespace lrufs::policy {

// A place in line. Each use takes the next value of a counter, so ranks tie only between parts of
// what was once one entry.
struct Rank {
  std::uint64_t use = 0;
  std::uint64_t tie = 0;

  auto operator<=>(const Rank&) const = default;
};

using LruHook = boost::intrusive::list_base_hook<>;

template <typename T>
concept Ranked = std::derived_from<T, LruHook> && requires(const T& item) {
  { item.rank() } -> std::same_as<Rank>;
};

// Items in order of rank, least recently used first. It owns none of them, and an item's rank
// changes only while it is out of the line.
template <Ranked Item>
class Lru {
 public:
  // A position that stays valid while the line changes. Any thread may drop one.
  struct Cursor {
    Item* next = nullptr;
  };

  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] Item* oldest() { return items_.empty() ? nullptr : &items_.front(); }
  [[nodiscard]] Item* after(Item& item) {
    const auto next = ++items_.iterator_to(item);
    return next == items_.end() ? nullptr : &*next;
  }

  // O(1) for an item that was just used, and for one that belongs beside `near` or beside the item
  // inserted last. Otherwise it walks from the closest of those.
  void insert(Item& item, Item* near = nullptr) {
    const Rank rank = item.rank();
    if (items_.empty() || items_.back().rank() < rank) return items_.push_back(item);
    auto at = items_.iterator_to(closest(rank, near));
    while (at != items_.end() && at->rank() < rank) ++at;
    while (at != items_.begin() && rank < std::prev(at)->rank()) --at;
    items_.insert(at, item);
    last_inserted_ = &item;
  }

  void erase(Item& item) {
    if (last_inserted_ == &item) last_inserted_ = nullptr;
    if (!cursors_.empty()) step_cursors_past(item);
    items_.erase(items_.iterator_to(item));
  }

  // A cursor at the oldest item.
  std::shared_ptr<Cursor> cursor() {
    auto cursor = std::make_shared<Cursor>(Cursor{oldest()});
    drop_unused_cursors();
    cursors_.push_back(cursor);
    return cursor;
  }

  // The item at the cursor, which moves on; null at the end.
  Item* advance(Cursor& cursor) {
    Item* item = cursor.next;
    if (item != nullptr) cursor.next = after(*item);
    return item;
  }

 private:
  Item& closest(Rank rank, Item* near) {
    const auto distance = [&](const Item& other) {
      const std::uint64_t use = other.rank().use;
      return use > rank.use ? use - rank.use : rank.use - use;
    };
    Item* best = &items_.back();
    for (Item* candidate : {&items_.front(), near, last_inserted_}) {
      if (candidate != nullptr && distance(*candidate) <= distance(*best)) best = candidate;
    }
    return *best;
  }

  void drop_unused_cursors() {
    std::erase_if(cursors_, [](const auto& cursor) { return cursor.expired(); });
  }

  void step_cursors_past(Item& item) {
    drop_unused_cursors();
    for (const auto& weak : cursors_) {
      const auto cursor = weak.lock();
      if (cursor && cursor->next == &item) cursor->next = after(item);
    }
  }

  boost::intrusive::list<Item> items_;
  Item* last_inserted_ = nullptr;
  std::vector<std::weak_ptr<Cursor>> cursors_;
};

}  // namespace lrufs::policy
