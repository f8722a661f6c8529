#pragma once

#include <absl/container/node_hash_map.h>

#include <deque>
#include <map>

#include "fs/cache/cache.h"

namespace lrufs::crossings {

using cache::InodeNumber;

// The kernel's cache of names and inodes. As in the real one, a name lasts until it is invalidated,
// an inode is forgotten when nothing refers to it, and both happen some time after their cause.
class FakeKernel final : public cache::KernelCache {
 public:
  struct Inode {
    InodeNumber number{};
    store::Attributes attributes;
    std::uint64_t lookups = 0;
    int references = 0;  // names, descriptors and calls
    std::map<std::string, Inode*, std::less<>> names;
  };

  FakeKernel();

  Inode& root() { return *root_; }
  // Counts a lookup, as for each answer that has a node.
  Inode& take(const cache::NodeInfo& info);
  void hold(Inode& inode) { ++inode.references; }
  void release(Inode& inode);

  static Inode* cached(const Inode& folder, std::string_view name);
  void add_name(Inode& folder, std::string_view name, Inode& inode);
  void drop_name(Inode& folder, std::string_view name);
  // The target's inode, if there is one, gets the source's name.
  static void swap_names(Inode& from, std::string_view name, Inode& to, std::string_view new_name);
  void drop_names_in(Inode& folder);

  // Carries out the invalidations and forgets so far. No call may be using an Inode that it does
  // not hold.
  void catch_up(cache::Cache& cache);
  [[nodiscard]] bool is_behind() const { return !notices_.empty() || !unused_.empty(); }
  // Only the names. It is safe during a call.
  void take_notices();
  [[nodiscard]] bool has_notices() const { return !notices_.empty(); }

  // What a daemon that is killed has not sent yet is lost.
  void lose_notices() { notices_.clear(); }
  // The new daemon takes it for another file, and hears no more of the lookups so far.
  void renew(InodeNumber number);

  void invalidate_name(InodeNumber parent, std::string_view name) override;
  void invalidate_attributes(InodeNumber /*inode*/) override {}
  void invalidate_contents(InodeNumber /*inode*/) override {}
  void after_invalidations(std::function<void()> done) override;
  [[nodiscard]] bool can_fill_pages() const override { return true; }
  void fill_pages(InodeNumber inode, std::uint64_t offset, std::string_view bytes) override {
    on_pages(inode, offset, bytes);
  }

  std::function<void(InodeNumber, std::uint64_t, std::string_view)> on_pages;

 private:
  absl::node_hash_map<InodeNumber, Inode> inodes_;
  Inode* root_;
  std::deque<std::function<void()>> notices_;
  std::vector<InodeNumber> unused_;
};

}  // namespace lrufs::crossings
