#include "tests/support/results.h"
#include "tests/unit/cache/jobs_fixture.h"

namespace lrufs::cache {
namespace {

using test::code_of;

// The kernel walks a path again only once, so one open must never get ESTALE twice.
class SecondTry : public OwnTime, public CacheTest {
 protected:
  static constexpr InodeNumber kLost{1'000'000};

  SecondTry() {
    config.keep_alive = true;
    tick = [this] { clocks.steady += 10'000; };
    open({.max_entries = 1});
  }

  // Gives a file that was evicted while the kernel had its name.
  InodeNumber evicted() {
    EXPECT_TRUE(put("victim", 1));
    Node& victim = node("victim");
    parts().tree.looked_up(victim);
    EXPECT_TRUE(put("other", 1));
    return victim.number;
  }

  // Opens the next cache from the journal, as after a crash.
  void recover() { reopen(SharedLog::read(cache->journal()).value()); }

  // That comes while the next cache is still being opened.
  void invalidate_name(InodeNumber /*parent*/, std::string_view /*name*/) override {}

  int try_to_read(InodeNumber number) { return code_of(open_node(number, O_RDONLY)); }
};

TEST_F(SecondTry, FollowsAnyStepOfTheWalkThatMetALostNode) {
  const std::vector<std::function<int()>> steps = {
      [&] { return code_of(cache->attributes(kLost, std::nullopt, caller)); },
      [&] {
        return code_of(await<std::optional<NodeInfo>>(
            [&](const auto& reply) { cache->lookup(kLost, "name", caller, reply); }));
      },
      [&] {
        return code_of(await<std::string_view>(
            [&](const auto& reply) { cache->read_link(kLost, caller, reply); }));
      },
      [&] {
        return code_of(await<std::string>(
            [&](const auto& reply) { cache->get_xattr(kLost, std::nullopt, caller, reply); }));
      },
      [&] {
        return code_of(await<Opened>([&](const auto& reply) {
          cache->create({kLost, "name"}, S_IFREG | 0644, O_WRONLY | O_CREAT, caller, reply);
        }));
      },
      [&] { return try_to_read(kLost); }};
  const InodeNumber file = evicted();
  for (const auto& step : steps) {
    EXPECT_EQ(step(), ESTALE);
    EXPECT_EQ(try_to_read(file), ENOENT);
  }
  EXPECT_EQ(try_to_read(file), ESTALE);
}

TEST_F(SecondTry, IsStillGivenToTheOpenOfALostFileAfterTheStatOfAnother) {
  EXPECT_EQ(code_of(cache->attributes(kLost, std::nullopt, caller)), ESTALE);
  EXPECT_EQ(try_to_read(kLost), ESTALE);
}

TEST_F(SecondTry, OutlastsACrashAndAReload) {
  EXPECT_EQ(try_to_read(evicted()), ESTALE);
  recover();
  reload();
  EXPECT_EQ(try_to_read(kLost), EIO);
  EXPECT_EQ(try_to_read(kLost), ESTALE);
}

TEST_F(SecondTry, ThatHasEndedIsNotRememberedAfterACrash) {
  const InodeNumber file = evicted();
  EXPECT_EQ(try_to_read(file), ESTALE);
  EXPECT_EQ(try_to_read(file), ENOENT);
  recover();
  EXPECT_EQ(try_to_read(kLost), ESTALE);
}

TEST_F(SecondTry, EndsAtALostFolder) {
  EXPECT_EQ(try_to_read(kLost), ESTALE);
  EXPECT_EQ(code_of(cache->attributes(kLost, std::nullopt, caller)), ESTALE);
  EXPECT_EQ(try_to_read(kLost), ESTALE);
}

TEST_F(SecondTry, OfAnUnseenThreadOutlastsTheWalkOfAnother) {
  const InodeNumber file = evicted();
  caller.thread = 0;
  EXPECT_EQ(try_to_read(file), ESTALE);
  EXPECT_EQ(code_of(cache->attributes(kLost, std::nullopt, caller)), ESTALE);
  EXPECT_EQ(try_to_read(file), ENOENT);
}

TEST_F(SecondTry, ThatNeverComesIsForgotten) {
  const InodeNumber file = evicted();
  const auto pass_minute = [&] {
    clocks.steady += 61 * kSecond;
    cache->loop().run_ready();
  };
  EXPECT_EQ(code_of(cache->attributes(kLost, std::nullopt, caller)), ESTALE);
  pass_minute();
  EXPECT_EQ(try_to_read(file), ESTALE);
  pass_minute();
  recover();
  EXPECT_EQ(try_to_read(kLost), ESTALE);
}

}  // namespace
}  // namespace lrufs::cache
