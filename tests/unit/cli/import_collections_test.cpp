#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fs/cli/import/collections.h"

namespace lrufs::cli {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// A small file that was written at that second, and left alone since.
SourceItem written(const std::string& path, time_t second) {
  const timespec time{second, 0};
  return {path, {.mode = S_IFREG, .size = 10, .modified = time, .changed = time, .born = time}};
}

FolderSet collections_of(const std::vector<SourceItem>& items, const RuledFolders& ruled = {}) {
  std::vector<Arrival> arrivals;
  for (const SourceItem& item : items) {
    if (const auto arrival = arrival_of(item)) arrivals.push_back(*arrival);
  }
  return find_collections(arrivals, ruled);
}

TEST(Collections, AFileOverTenSecondsAfterTheLastMakesOne) {
  EXPECT_THAT(collections_of({}), IsEmpty());
  EXPECT_THAT(collections_of({written("d/a", 0), written("d/c", 20), written("d/b", 10)}),
              IsEmpty());
  EXPECT_THAT(collections_of({written("d/b", 11), written("d/a", 0)}), ElementsAre("", "d"));
}

TEST(Collections, OnlyTheFoldersOnTheLaterFilesPathAreOnes) {
  EXPECT_THAT(collections_of({written("tool/pkgs/one/a", 0), written("tool/pkgs/one/src/b", 1),
                              written("tool/pkgs/two/a", 60), written("tool/pkgs/two/b", 61),
                              written("tool/bin/c", 2)}),
              ElementsAre("", "tool", "tool/pkgs"));
}

TEST(Collections, AFolderAboveOneIsOneThoughItsOwnFilesCameSteadily) {
  EXPECT_THAT(collections_of({written("t/d/a", 0), written("t/e/x", 8), written("t/d/b", 16)}),
              ElementsAre("", "t", "t/d"));
}

TEST(Collections, EmptyFilesSymlinksAndBytecodeAreNoAdditions) {
  std::vector items{written("d/a", 0), written("d/lock", 100), written("d/link", 200),
                    written("d/__pycache__/a.pyc", 300), written("__pycache__/b.pyc", 400)};
  items[1].status.size = 0;
  items[2].status.mode = S_IFLNK;
  EXPECT_THAT(collections_of(items), IsEmpty());
  items.push_back(written("d/not__pycache__/a", 500));
  EXPECT_THAT(collections_of(items), ElementsAre("", "d"));
}

TEST(Collections, TimesThatTarRestoredAreNoEvidence) {
  std::vector items{written("d/a", 1000), written("d/b", 1000)};
  items[0].status.modified = {5, 0};
  items[1].status.modified = {500, 0};
  EXPECT_THAT(collections_of(items), IsEmpty());
  for (SourceItem& item : items) item.status.born.reset();
  EXPECT_THAT(collections_of(items), IsEmpty());
}

TEST(Collections, ALaterTouchNeitherMakesNorHidesOne) {
  std::vector items{written("d/a", 0), written("d/b", 1)};
  items[0].status.modified = items[0].status.changed = {1000, 0};
  EXPECT_THAT(collections_of(items), IsEmpty());
  items.push_back(written("d/c", 100));
  EXPECT_THAT(collections_of(items), ElementsAre("", "d"));
}

TEST(Collections, ThePauseCountsFromTheEndOfALongDownload) {
  std::vector items{written("d/weights", 0), written("d/config", 305)};
  items[0].status.size = 1U << 30U;
  items[0].status.changed = {300, 0};
  EXPECT_THAT(collections_of(items), IsEmpty());
  items[0].status.changed = {200, 0};
  EXPECT_THAT(collections_of(items), ElementsAre("", "d"));
}

TEST(Collections, HardLinksToOlderFilesAreNoEvidence) {
  std::vector items{written("env/a", 0), written("env/b", 500), written("env/made", 1000)};
  items[0].status.links = items[1].status.links = 2;
  items[0].status.changed = {1000, 0};
  items[1].status.changed = {2000, 0};
  EXPECT_THAT(collections_of(items), IsEmpty());
}

TEST(Collections, WithoutBirthTimesAWriteCountsAndAChmodDoesNot) {
  std::vector items{written("d/a", 0), written("d/b", 100)};
  for (SourceItem& item : items) item.status.born.reset();
  EXPECT_THAT(collections_of(items), ElementsAre("", "d"));
  items[1].status.modified = {0, 0};
  EXPECT_THAT(collections_of(items), IsEmpty());
}

// A copy, made at one moment, of files that were written a day apart.
std::vector<SourceItem> copy_of(const std::vector<std::string>& paths) {
  std::vector<SourceItem> items;
  for (const std::string& path : paths) {
    items.push_back(written(path, 10'000'000));
    items.back().status.modified = {static_cast<time_t>(86'400 * items.size()), 0};
  }
  return items;
}

TEST(Collections, ACopiedFolderOfNothingButHashesGoesByItsModificationTimes) {
  const std::string one(32, 'a');
  const std::string two(32, 'b');
  EXPECT_THAT(collections_of(copy_of({"flat/0/" + one, "flat/0/" + two, "sdk/a", "sdk/b"})),
              ElementsAre("", "flat", "flat/0"));
  EXPECT_THAT(collections_of(copy_of({"sdk/blobs/" + one, "sdk/blobs/" + two, "sdk/index"})),
              IsEmpty());
  EXPECT_THAT(collections_of(copy_of({"set/" + one + ".jpg", "set/" + two + ".jpg"})), IsEmpty());
  EXPECT_THAT(collections_of(copy_of({"log/0000000000000001", "log/0000000000000002"})), IsEmpty());
}

TEST(Collections, AMarkerOutranksTimesAndDefaultSplitsButNotAUsers) {
  const std::vector items{written("t/repo/src/a", 0), written("t/repo/src/b", 100)};
  RuledFolders ruled{.split = {"t/repo/ccache/0"}, .marked = {"t/repo"}};
  EXPECT_THAT(collections_of(items, ruled), ElementsAre("", "t"));
  ruled.split_despite_markers = {"t/repo/ccache"};
  EXPECT_THAT(collections_of(items, ruled),
              ElementsAre("", "t", "t/repo", "t/repo/ccache", "t/repo/ccache/0", "t/repo/src"));
}

}  // namespace
}  // namespace lrufs::cli
