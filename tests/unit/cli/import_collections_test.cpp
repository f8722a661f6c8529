#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "fs/cli/import/collections.h"

namespace lrufs::cli {
namespace {

// Files of ten bytes that were written at these seconds, and left alone since.
std::vector<FileStatus> written_at(const std::vector<time_t>& seconds) {
  std::vector<FileStatus> files;
  for (const time_t second : seconds) {
    const timespec time{second, 0};
    files.push_back({.mode = S_IFREG, .size = 10, .modified = time, .changed = time, .born = time});
  }
  return files;
}

bool show_growth(const std::vector<FileStatus>& files, const std::string& name = "file") {
  std::vector<Arrival> arrivals;
  arrivals.reserve(files.size());
  for (const FileStatus& file : files) arrivals.push_back(arrival_of(name, file));
  return has_grown(arrivals);
}

TEST(Collections, TakeThreeLaterGoesWithTenSecondsOfQuietBeforeEach) {
  EXPECT_FALSE(show_growth({}));
  EXPECT_TRUE(show_growth(written_at({30, 10, 0, 20})));
  EXPECT_FALSE(show_growth(written_at({0, 10, 20, 29})));
  EXPECT_FALSE(show_growth(written_at({0, 9, 18, 27, 36, 45, 54})));
}

TEST(Collections, TheLaterGoesMustAddAsManyBytesAsTheFirst) {
  std::vector files = written_at({0, 100, 200, 300});
  files[0].size = 31;
  EXPECT_FALSE(show_growth(files));
  files[0].size = 30;
  EXPECT_TRUE(show_growth(files));
}

TEST(Collections, TimesThatTarRestoredAreNoEvidence) {
  std::vector files = written_at({0, 100, 200, 300});
  for (FileStatus& file : files) file.born = file.changed = {1000, 0};
  EXPECT_FALSE(show_growth(files));
  for (FileStatus& file : files) file.born.reset();
  EXPECT_FALSE(show_growth(files));
}

TEST(Collections, LaterTouchesNeitherMakeNorHideOne) {
  std::vector files = written_at({0, 100, 200, 300});
  for (FileStatus& file : files) file.born = {0, 0};
  EXPECT_FALSE(show_growth(files));
  files = written_at({0, 100, 200, 300});
  files[0].modified = files[0].changed = {1000, 0};
  EXPECT_TRUE(show_growth(files));
}

TEST(Collections, TheQuietCountsFromTheEndOfALongDownload) {
  std::vector files = written_at({0, 100, 200, 505});
  files[2].size = 1U << 30U;
  files[2].changed = {500, 0};
  EXPECT_FALSE(show_growth(files));
  files[2].changed = {400, 0};
  EXPECT_TRUE(show_growth(files));
}

TEST(Collections, HardLinksCountTowardTheFirstGo) {
  std::vector files = written_at({0, 100, 200, 300});
  for (FileStatus& file : files) file.links = 2;
  EXPECT_FALSE(show_growth(files));
  files = written_at({0, 100, 200, 300, 301});
  files[4].links = 2;
  EXPECT_TRUE(show_growth(files));
  files[4].size = 21;
  EXPECT_FALSE(show_growth(files));
}

TEST(Collections, WithoutBirthTimesAWriteCountsAndAChmodDoesNot) {
  std::vector files = written_at({0, 100, 200, 300});
  for (FileStatus& file : files) file.born.reset();
  EXPECT_TRUE(show_growth(files));
  files[3].modified = {0, 0};
  EXPECT_FALSE(show_growth(files));
}

TEST(Collections, ACopyOfNothingButHashesGoesByItsModificationTimes) {
  std::vector files = written_at({0, 100, 200, 300});
  for (FileStatus& file : files) file.born = file.changed = {1000, 0};
  const std::string hash(32, 'a');
  EXPECT_TRUE(show_growth(files, hash));
  EXPECT_FALSE(show_growth(files, hash + ".jpg"));
  EXPECT_FALSE(show_growth(files, "0000000000000001"));
  std::vector mixed{arrival_of("index", files[0])};
  for (const FileStatus& file : files) mixed.push_back(arrival_of(hash, file));
  EXPECT_FALSE(has_grown(mixed));
}

}  // namespace
}  // namespace lrufs::cli
