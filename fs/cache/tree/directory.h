#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include <boost/intrusive/list.hpp>
#include <string_view>
#include <vector>

#include "fs/cache/tree/node.h"
#include "policy/rules.h"
#include "policy/size_curve.h"

namespace lrufs::cache {

// The names in a directory, by text and in the order of listings. It owns them.
class Children {
 public:
  Children() = default;
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  ~Children();

  [[nodiscard]] bool empty() const { return by_cookie_.empty(); }
  [[nodiscard]] Link* find(std::string_view name) const;

  [[nodiscard]] auto begin() const { return by_cookie_.begin(); }
  [[nodiscard]] auto end() const { return by_cookie_.end(); }
  [[nodiscard]] auto after(std::uint64_t cookie) const { return by_cookie_.upper_bound(cookie); }
  [[nodiscard]] Link& newest() const { return **by_cookie_.rbegin(); }
  [[nodiscard]] std::uint64_t last_cookie() const { return last_cookie_; }

  // Visits them in the order of listings, and is far quicker than a loop if there are very many.
  void for_each(absl::FunctionRef<void(Link&)> visit) const;

  // A name, as yet of no node, at the end of the listing. It must be free.
  Link& add(Node& parent, std::string_view name);
  Link::Owner take(Link& link);

  // Loading: `find` misses appended names until `index`, which gives those that repeat another.
  // Filling one table at a time spares most misses in the processor's cache.
  Link& append(Node& parent, std::string_view name);
  std::vector<Link*> index();

  // Listings give "." and ".." the cookies up to this.
  static constexpr std::uint64_t kDotDotCookie = 2;

 private:
  struct ByName {
    using is_transparent = void;
    static std::string_view key(const Link* link) { return link->name(); }
    static std::string_view key(std::string_view name) { return name; }
    std::size_t operator()(auto item) const { return absl::Hash<std::string_view>()(key(item)); }
    bool operator()(auto left, auto right) const { return key(left) == key(right); }
  };

  struct ByCookie {
    using is_transparent = void;
    static std::uint64_t key(const Link* link) { return link->cookie; }
    static std::uint64_t key(std::uint64_t cookie) { return cookie; }
    bool operator()(auto left, auto right) const { return key(left) < key(right); }
  };

  absl::flat_hash_set<Link*, ByName, ByName> by_name_;
  absl::btree_set<Link*, ByCookie> by_cookie_;
  std::uint64_t last_cookie_ = kDotDotCookie;
};

// The figures of one top-level folder.
struct Tally {
  std::uint64_t bytes = 0;
  std::uint64_t entries = 0;
  Counters counters;
};

struct Directory : Detail, boost::intrusive::list_base_hook<> {
  explicit Directory(Node& self) : node(self) {}

  Node& node;
  Children children;
  std::uint32_t subdirectories = 0;
  std::uint32_t listings = 0;  // open now
  Timestamp emptied_at = 0;    // while it is in the Tree's list of those that eviction emptied

  policy::Scope scope{};
  std::uint32_t sidecar_stems = 0;  // how many stems here a file could join by its bare name
  policy::PathHash path_hash{};
  Tally tally;  // used at the top level only
};

inline Directory& Node::directory() const {
  return static_cast<Directory&>(*detail);
}

policy::PathHash hash_of(policy::PathHash directory, std::string_view name);

inline policy::PathHash hash_of(const Link& link) {
  return hash_of(link.parent->directory().path_hash, link.name());
}

}  // namespace lrufs::cache
