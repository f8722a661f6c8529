// Files with several names, where the names lie in different entries or under different rules.

#include <gmock/gmock.h>
#include <unistd.h>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

class SeveralNames : public testing::Test {
 protected:
  // Runs a job to its end, so that the folders that it fills are whole.
  void job(const std::string& script) const {
    const Outcome outcome = shell("set -e; lrufs=" + lrufs_binary().string() + "; " + script,
                                  {.folder = cache_.root()});
    ASSERT_TRUE(outcome.ok()) << script << "\n" << outcome;
  }

  Names after_clear() {
    cache_.remount();
    EXPECT_TRUE(cache_.command("clear").ok());
    return cache_.files();
  }

  Mount cache_{
      {"--group", "/group*/", "--keep", "*.key", "--quota", "/quota/=1M", "--atomic", "*.atomic"}};
};

TEST_F(SeveralNames, EachThatIsKeptOutlastsItsWholeFolder) {
  job("mkdir a b; echo >a/x.key; ln a/x.key b; echo >a/data; echo >b/data");
  EXPECT_EQ(after_clear(), (Names{"a/x.key", "b/x.key"}));
}

TEST_F(SeveralNames, PinnedOneOutlastsItsFolderWhateverIsLinkedToIt) {
  job("mkdir quota pkg; echo >pkg/w; echo >pkg/data; $lrufs pin pkg/w");
  job("ln pkg/w quota/w; ln pkg/w x.db-wal; ln pkg/w x.key");
  EXPECT_THAT(after_clear(), testing::AllOf(testing::Contains("pkg/w"),
                                            testing::Not(testing::Contains("pkg/data"))));
}

TEST_F(SeveralNames, PinnedOneThatMovedIntoAGroupOutlastsALinkOutOfIt) {
  job("echo >w; $lrufs pin w; mkdir group; mv w group; ln group/w other");
  EXPECT_EQ(after_clear(), (Names{"group/w", "other"}));
}

TEST_F(SeveralNames, PinKeepsTheFolderOfTheOneThatWasGiven) {
  job("mkdir a b; echo >a/w; ln a/w b; echo >a/data; echo >b/data");
  job("$lrufs pin b/w");
  EXPECT_EQ(after_clear(), (Names{"b/w", "b/data"}));
}

TEST_F(SeveralNames, AnAtomicOneDoesNotCostAPinnedFileItsLife) {
  job("echo >db; $lrufs pin db; ln db x.atomic");
  Process editor = hanging_writer(cache_ / "db", O_RDWR, "x");
  editor.kill();
  editor.wait();
  EXPECT_EQ(cache_.files(), (Names{"db", "x.atomic"}));
}

TEST_F(SeveralNames, AnAtomicOneUnderAQuotaDoesNotCostAKeptFileItsLife) {
  job("mkdir quota; echo >x.key; ln x.key quota/x.atomic");
  Process editor = hanging_writer(cache_ / "x.key", O_RDWR, "x");
  editor.kill();
  editor.wait();
  EXPECT_EQ(cache_.files(), (Names{"x.key", "quota/x.atomic"}));
}

TEST_F(SeveralNames, OneUnderAQuotaDoesNotSaveAKilledWritersAtomicFile) {
  job("mkdir quota d.key; echo >d.key/x.atomic; ln d.key/x.atomic quota/x");
  Process writer = hanging_writer(cache_ / "d.key/x.atomic", O_WRONLY | O_TRUNC, "half");
  writer.kill();
  writer.wait();
  EXPECT_TRUE(eventually([&] { return cache_.files().empty(); }));
}

TEST_F(SeveralNames, FileThatIsLostTakesEachOfItsFoldersAlong) {
  job("mkdir a b group; echo >a/w; ln a/w b; ln a/w group; for d in a b group; do echo >$d/x; "
      "done");
  Process writer = hanging_writer(cache_ / "a/w", O_WRONLY | O_TRUNC, "half");
  writer.kill();
  writer.wait();
  EXPECT_TRUE(eventually([&] { return list(cache_.root()).empty(); }));
}

TEST_F(SeveralNames, FolderOfLinksThatIsRenamedIntoPlaceGoesWhole) {
  put_each(cache_, {"a", "b"});
  make_folder(cache_ / "draft");
  for (const char* name : {"a", "b"}) {
    ASSERT_EQ(hard_link(cache_ / name, cache_ / "draft" / name), 0);
  }
  ASSERT_EQ(move(cache_ / "draft", cache_ / "pkg"), 0);
  ASSERT_TRUE(run_lrufs({"clear", cache_ / "a"}).ok());
  EXPECT_EQ(cache_.files(), Names{"b"});
}

TEST_F(SeveralNames, FolderThatLosesALinkWhileItIsFilledIsACollection) {
  put_each(cache_, {"a"});
  make_folder(cache_ / "pkg");
  ASSERT_EQ(hard_link(cache_ / "a", cache_ / "pkg/a"), 0);
  put_each(cache_, {"pkg/b"});
  ASSERT_TRUE(cache_.command("resize", {"--max-size", "1B"}).ok());
  EXPECT_THAT(cache_.command("stats").out, testing::HasSubstr("lost its own files"));
}

}  // namespace
}  // namespace lrufs::test
