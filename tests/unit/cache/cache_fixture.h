#pragma once

#include <fcntl.h>
#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <future>
#include <string>
#include <vector>

#include "fs/cache/admin.h"
#include "fs/cache/cache.h"
#include "fs/cache/parts.h"
#include "tests/support/scratch.h"

namespace lrufs::cache {

// A cache on a real store, without a mount. It stands in for a kernel that remembers no name.
class CacheTest : public testing::Test, public KernelCache {
 protected:
  using Paths = std::vector<std::string>;

  CacheTest();
  ~CacheTest() override;

  void open(const policy::LimitChanges& limits, const std::string& rules = "",
            policy::DefaultRules defaults = policy::DefaultRules::kOff);
  void reopen(std::string_view state = {});
  // Hands all that is open over to a new cache.
  void reload();
  // Stops with the changes so far committed, but with nothing closed or tidied.
  void crash_and_reopen();

  [[nodiscard]] Parts& parts() const { return cache->parts(); }
  [[nodiscard]] bool has(const std::string& path) const {
    return parts().tree.find(path) != nullptr;
  }
  [[nodiscard]] Node& node(const std::string& path) const { return *parts().tree.find(path); }
  [[nodiscard]] policy::Usage total() const { return parts().entries.budget().total; }

  // These make the directories above a new name.
  Result<Name> name_of(const std::string& path);
  Result<> make(const std::string& path, const NewNode& what);
  Result<> symlink(const std::string& path, const std::string& target);
  Result<Opened> open_file(const std::string& path, int flags);
  Result<> put(const std::string& path, std::size_t bytes);
  Result<> rename(const std::string& from, const std::string& to, Rename how = Rename::kReplace);
  Result<> link(const std::string& from, const std::string& to);

  Result<Opened> open_node(InodeNumber number, int flags);
  Result<> append(const Opened& file, std::size_t bytes);
  Result<> close(const Opened& file);
  // Opens and closes it.
  Result<> hit(const std::string& path);
  Result<> remove(const std::string& path);

  // Runs the loop until `done` is true.
  void run_until(const std::function<bool()>& done);
  // Until no sliced work is left.
  void finish_work();
  // Gives the reply to a call.
  template <typename T = void>
  Result<T> await(const std::function<void(Reply<T>)>& call) {
    Result<T> answer;
    std::atomic<bool> answered = false;
    call([&, &loop = cache->loop()](Result<T> result) {
      answer = std::move(result);
      loop.post([&] { answered = true; });
    });
    run_until([&] { return answered.load(); });
    return answer;
  }
  // Runs a command on another thread, as the daemon does, and gives what it gives.
  auto command(auto run) {
    std::atomic<bool> ended = false;
    auto outcome = std::async(std::launch::async, [&] {
      Admin admin(*cache);
      auto result = run(admin);
      cache->loop().post([&] { ended = true; });
      return result;
    });
    run_until([&] { return ended.load(); });
    return outcome.get();
  }

  // The paths of the entries that are not kept, next victim first.
  [[nodiscard]] Paths order() const;
  // Works every sum and rank out afresh from the tree, and compares.
  void expect_sums_to_be_true() const;

  void invalidate_name(InodeNumber parent, std::string_view name) override {
    invalidated.push_back(path_of(*parts().tree.find(parent), name));
  }
  void invalidate_attributes(InodeNumber /*inode*/) override {}
  void invalidate_contents(InodeNumber /*inode*/) override {}
  [[nodiscard]] bool can_fill_pages() const override { return true; }
  void fill_pages(InodeNumber /*inode*/, std::uint64_t /*offset*/,
                  std::string_view /*bytes*/) override {}
  void after_invalidations(std::function<void()> done) override { done(); }

  test::Scratch scratch;
  Config config;
  Caller caller{.thread = ::getpid()};
  // Called at each turn of the loop, for a clock that stands still by itself.
  std::function<void()> tick = [] {};
  Paths invalidated;
  std::unique_ptr<Cache> cache;
};

}  // namespace lrufs::cache
