#pragma once

#include <fcntl.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "fs/cache/cache.h"
#include "tests/support/scratch.h"

namespace lrufs::cache {

// A cache on a real store, without a mount. It stands in for the kernel.
class CacheTest : public testing::Test, public Kernel {
 protected:
  using Paths = std::vector<std::string>;

  CacheTest();
  ~CacheTest() override;

  void open(const policy::LimitChanges& limits, const std::string& rules = "");
  void reopen();
  // Stops with the changes so far committed, but with nothing closed or tidied.
  void crash_and_reopen();

  [[nodiscard]] Node& node(const std::string& path) const { return *cache->tree.find(path); }
  // Makes the directories above `path`, which must outlive the result.
  Result<Place> place(const std::string& path);
  Result<Handle*> open_file(const std::string& path, int flags);
  Result<> write(Handle& handle, std::size_t bytes);
  Result<> close(Handle& handle);
  Result<> put(const std::string& path, std::size_t bytes);
  Result<> rename(const std::string& from, const std::string& to, Rename how = Rename::kReplace);
  Result<> link(const std::string& from, const std::string& to);

  // The entries' paths, next victim first.
  [[nodiscard]] Paths line() const;
  // Works every sum out afresh from the tree, and compares.
  void expect_books_to_balance() const;

  void forget_name(const Node& parent, std::string_view name) override {
    forgotten.push_back(path_of(parent, name));
  }
  void forget_attributes(const Node& /*node*/) override {}
  void forget_contents(const Node& /*node*/) override {}
  void after_notices(std::function<void()> done) override { done(); }

  test::Scratch scratch;
  Config config;
  Caller caller;
  Paths forgotten;
  std::unique_ptr<Cache> cache;
};

}  // namespace lrufs::cache
