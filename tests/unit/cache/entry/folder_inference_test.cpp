#include <gmock/gmock.h>

#include "tests/unit/cache/jobs_fixture.h"

namespace lrufs::cache {
namespace {

class Goes : public JobsTest {
 protected:
  // Four later goes, each by a process of its own.
  void later(const std::function<void(const std::string&)>& work) {
    for (const char* turn : {"1", "2", "3", "4"}) {
      end_go();
      const pid_t process = processes->start();
      as(process, [&] { work(turn); });
      processes->exit(process);
    }
  }
};

TEST_F(Goes, AValueThatLosesAFileLeavesThoughTheFolderAroundItIsStillBeingFilled) {
  mount();
  write(caller.thread, {"draft/a", "draft/b", "all/other"});
  ASSERT_TRUE(rename("draft", "all/value"));
  parts().evictor.lose(node("all/value/a"), Cause::kLost);
  parts().backlog.evict_soon();
  finish_work();
  EXPECT_FALSE(has("all/value"));
  EXPECT_TRUE(has("all/other"));
}

TEST_F(Goes, ThreeLaterOnesWithAsManyBytesAsTheFirstMakeACollectionForGood) {
  mount();
  job({"flat/a", "flat/b", "flat/c"});
  for (const char* path : {"flat/d", "flat/e", "flat/f"}) {
    EXPECT_EQ(order(), Paths{"flat"});
    end_go();
    reopen();
    job({path});
  }
  EXPECT_EQ(order().size(), 6U);
  evict_one();
  ASSERT_TRUE(remove("flat/f") && remove("flat/e"));
  reopen();
  EXPECT_EQ(order(), (Paths{"flat/b", "flat/c", "flat/d"}));
}

TEST_F(Goes, ManySmallOnesOrTwoLargeOnesDoNot) {
  mount();
  ASSERT_TRUE(put("logged/value", 100) && put("built/source", 1));
  later([&](const std::string& turn) {
    ASSERT_TRUE(put("logged/log" + turn, 10));
    ASSERT_TRUE(turn > "2" || put("built/step" + turn, 1000));
  });
  EXPECT_EQ(order(), (Paths{"built", "logged"}));
  const policy::Growth growth = explain("logged/value").growth.value();
  EXPECT_EQ(std::tuple(growth.later_goes, growth.later_bytes, growth.first_bytes),
            std::tuple(4, 40, 100));
}

TEST_F(Goes, LocksBytecodeReplacementsAndTemporaryFilesAddNothing) {
  mount();
  job({"v/renamed", "v/emptied", "v/removed"});
  later([&](const std::string& turn) {
    const std::size_t size = 1000 * std::stoul(turn);
    ASSERT_TRUE(put("v/lock" + turn, 0) && put("v/__pycache__/" + turn, size));
    ASSERT_TRUE(put("v/tmp/draft", size) && rename("v/tmp/draft", "v/renamed") && remove("v/tmp"));
    ASSERT_TRUE(put("v/emptied", size));
    ASSERT_TRUE(remove("v/removed") && put("v/removed", size));
    ASSERT_TRUE(put("v/scratch", size) && remove("v/scratch"));
  });
  EXPECT_EQ(order(), Paths{"v"});
}

TEST_F(Goes, FilesCountHoweverTheyCome) {
  mount();
  job({"linked/a", "moved/a", "twice/a", "touched/a"});
  later([&](const std::string& turn) {
    ASSERT_TRUE(put("tmp", 10) && link("tmp", "linked/" + turn) && remove("tmp"));
    ASSERT_TRUE(put("tmp", 10) && rename("tmp", "moved/" + turn));
    ASSERT_TRUE(put("twice/" + turn, 0) && remove("twice/" + turn) && put("twice/" + turn, 10));
    ASSERT_TRUE(put("touched/" + turn, 0) && put("touched/" + turn, 10));
  });
  EXPECT_EQ(order().size(), 20U);
}

TEST_F(Goes, OneLastsWhileANewFileIsOpen) {
  mount();
  job({"v/a"});
  const Opened download = open_file("v/large", O_WRONLY | O_CREAT).value();
  ASSERT_TRUE(append(download, 1));
  later([&](const std::string& turn) { ASSERT_TRUE(put("v/" + turn, 100)); });
  ASSERT_TRUE(close(download));
  end_go();
  EXPECT_EQ(order(), Paths{"v"});
}

TEST_F(Goes, GrowthPartsNeitherTheFolderAboveNorOneWithAMarker) {
  mount();
  ASSERT_TRUE(put("app/program", 1000) && put("app/logs/0", 1) && put("repo/.git/HEAD", 1));
  later([&](const std::string& turn) {
    ASSERT_TRUE(put("app/logs/" + turn, 10) && put("repo/" + turn, 10));
  });
  EXPECT_EQ(order(), (Paths{"app", "repo"}));
}

TEST_F(Goes, FolderThatIsRenamedIntoPlaceIsOneValueUnlessARuleSaysOtherwise) {
  mount({}, "split /tmp/\nsplit *.part");
  job({"grown/0", "tmp/draft/a", "tmp/draft/b", "tmp/ruled/sub/a.part", "tmp/ruled/b"});
  later([&](const std::string& turn) { ASSERT_TRUE(put("grown/" + turn, 10)); });
  ASSERT_TRUE(rename("grown", "one") && rename("tmp/draft", "two") && rename("tmp/ruled", "many"));
  for (int mounts = 0; mounts < 2; ++mounts, reopen()) {
    EXPECT_EQ(order(), (Paths{"two", "many/sub/a.part", "many/b", "one"}));
  }
}

TEST_F(Goes, OneEndsThoughTheClockHasSteppedBack) {
  mount();
  writer_of({"v/a", "v/b"});
  EXPECT_EQ(order(), (Paths{"v/a", "v/b"}));
  clocks.wall -= 3600 * kSecond;
  EXPECT_EQ(order(), Paths{"v"});
}

TEST_F(Goes, SeveralGroupsMakeACollectionButOneOrADraftDoesNot) {
  mount();
  job({"app/models--a/x", "app/.tmp123456/x", "app/done"});
  job({"hf/hub/models--a/x", "hf/hub/models--b/x", "hf/hub/models--c/x"});
  EXPECT_EQ(order(), (Paths{"app", "hf/hub/models--a", "hf/hub/models--b", "hf/hub/models--c"}));
  EXPECT_THAT(explain("hf").rules, testing::ElementsAre("group models--*/ (default)"));
  for (int count = 0; count < 3; ++count) evict_one();
  EXPECT_EQ(order(), Paths{"hf/hub/models--c"});
}

TEST_F(Goes, LookingAndReopeningLeaveAFolderWithAnOpenTemporaryFileWhole) {
  mount({}, "quota /full/=10B");
  job({"sdk/a", "sdk/b"});
  end_go();
  const Opened draft = open_file("sdk/a.tmp", O_WRONLY | O_CREAT).value();
  ASSERT_TRUE(append(draft, 1000));
  job({"full/a", "full/b"});
  EXPECT_EQ(explain("sdk/a").entry.value().path, "sdk");
  ASSERT_TRUE(close(draft) && rename("sdk/a.tmp", "sdk/a"));
  reopen();
  EXPECT_EQ(order(), (Paths{"full/b", "sdk"}));
}

TEST_F(Goes, FolderThatItsWriterCouldNotMakeAgainStaysEvenWithAMarker) {
  mount({.max_size = 50});
  for (const char* path : {"team/data", "team/repo"}) ASSERT_TRUE(make(path, {S_IFDIR | 0777}));
  caller.uid = caller.gid = 1000;
  job({"team/data/own/a", "team/data/own/b", "team/repo/.git/HEAD", "team/repo/a"});
  EXPECT_EQ(order(), (Paths{"team/data/own", "team/repo"}));
  job(others(5));
  ASSERT_TRUE(command([](Admin& admin) { return admin.clear({}, {}); }));
  EXPECT_TRUE(has("team/data") && has("team/repo"));
  EXPECT_EQ(total().inodes, 3U);
}

}  // namespace
}  // namespace lrufs::cache
