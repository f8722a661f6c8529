#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "store/format/format.h"
#include "store/open/check.h"
#include "tests/unit/store/driver.h"

namespace lrufs::store {
namespace {

class StoreDamage : public testing::Test {
 protected:
  void fill(int count, std::size_t size) {
    Driver store(folder);
    store->set_size_limit(16 * kMiB);
    store->save_settings({{"limit", "16M"}});
    for (int i = 0; i < count; ++i) files.push_back(store.add(size));
  }

  // The largest file of the database that holds these bytes.
  test::Path file_with(std::string_view bytes) {
    test::Path best;
    std::size_t best_size = 0;
    for (const auto& [name, contents] : snapshot(folder / "db")) {
      if (contents.size() <= best_size || contents.find(bytes) == std::string::npos) continue;
      best = folder / "db" / name;
      best_size = contents.size();
    }
    return best;
  }

  test::Path segment_of(InodeNumber inode) { return file_with(contents_of(inode, 32)); }

  test::Path table_of(const std::string& family) {
    test::Path best;
    for (const auto& [name, contents] : snapshot(folder / "db")) {
      if (!name.ends_with(".sst") || contents.find(family) == std::string::npos) continue;
      if (best.empty() || contents.size() > std::filesystem::file_size(best)) {
        best = folder / "db" / name;
      }
    }
    return best;
  }

  static void flip(const test::Path& file, std::size_t offset) {
    std::string bytes = *test::get(file);
    bytes.at(offset) = static_cast<char>(~bytes.at(offset));
    test::put(file, bytes);
  }

  void damage_contents(InodeNumber inode) {
    const test::Path segment = segment_of(inode);
    flip(segment, test::get(segment)->find(contents_of(inode, 32)));
  }

  CheckReport run(CheckMode mode) {
    auto report = check(folder, mode, {});
    if (!report) throw std::runtime_error(report.error().message);
    return *report;
  }

  // Gives the number of files that are left, each of which must be whole.
  std::size_t repair_and_count() {
    const auto before = snapshot(folder);
    EXPECT_GT(run(CheckMode::kVerify).problem_count, 0U);
    EXPECT_TRUE(snapshot(folder) == before) << "a check without --repair changed the store";
    const CheckReport repaired = run(CheckMode::kRepair);
    EXPECT_GT(repaired.problem_count, 0U);
    EXPECT_THAT(run(CheckMode::kVerify).problems, testing::IsEmpty());
    const std::size_t whole = count_whole();
    EXPECT_EQ(whole, repaired.files);
    return whole;
  }

  std::size_t count_whole() {
    Driver store(folder);
    std::size_t whole = 0;
    for (const auto& [inode, record] : store.records()) {
      if (record.unfinished) continue;
      EXPECT_TRUE(store.holds(inode, record.attributes.size));
      ++whole;
    }
    const InodeNumber fresh = store.add(100'000);
    EXPECT_FALSE(store.records().contains(fresh));
    EXPECT_TRUE(store.sync());
    EXPECT_TRUE(store.holds(fresh, 100'000));
    store.remove(fresh);
    return whole;
  }

  void expect_refused() {
    EXPECT_THAT(refusal(folder), testing::HasSubstr("lrufs check --repair"));
  }

  test::Scratch scratch;
  test::Path folder = scratch / "store";
  std::vector<InodeNumber> files;
};

TEST_F(StoreDamage, CheckOfASoundStoreCountsItsFilesAndShowsProgress) {
  fill(10, 100'000);
  std::uint64_t left = 1;
  const auto report = check(folder, CheckMode::kRepair,
                            [&](std::uint64_t done, std::uint64_t all) { left = all - done; });
  ASSERT_TRUE(report);
  EXPECT_EQ(report->problem_count, 0U);
  EXPECT_EQ(report->files, 10U);
  EXPECT_EQ(report->bytes, 1'000'000U);
  EXPECT_EQ(left, 0U);
}

TEST_F(StoreDamage, AFlippedByteFailsOnlyTheReadsOfItsBlock) {
  fill(10, 100'000);
  damage_contents(files[3]);
  Driver store(folder);
  EXPECT_EQ(store.read(files[3], 0, 1).error().code, kCorrupt);
  EXPECT_EQ(store.read(files[3], kBlockSize, 10),
            contents_of(files[3], 100'000).substr(kBlockSize, 10));
  EXPECT_TRUE(store.holds(files[2], 100'000));
  EXPECT_TRUE(store.holds(files[4], 100'000));
}

TEST_F(StoreDamage, AnEditOfADamagedBlockDoesNotMakeItReadable) {
  fill(1, 100'000);
  damage_contents(files[0]);
  {
    Driver store(folder);
    store.write(files[0], 5, "edit");
    ASSERT_TRUE(store.sync());
    EXPECT_EQ(store.read(files[0], 0, 100).error().code, kCorrupt);
    EXPECT_EQ(store.damaged(), std::set{files[0]});
  }
  EXPECT_TRUE(Driver(folder).records().at(files[0]).unfinished);
}

TEST_F(StoreDamage, TheCleanerSavesTheNeighboursOfADamagedChunkAndGoesOn) {
  fill(200, 100'000);
  const test::Path segment = segment_of(files[0]);
  damage_contents(files[0]);
  Driver store(folder);
  store->set_size_limit(16 * kMiB);
  // The first segment keeps the fewest, so it is the first to be rewritten.
  const auto stays = [](std::size_t i) { return i < 2 || (i > 40 && i % 2 == 0); };
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!stays(i)) store.remove(files[i]);
  }
  store->commit();

  EXPECT_TRUE(test::eventually([&] { return !test::present(segment); }));
  EXPECT_EQ(store.damaged(), std::set{files[0]});
  EXPECT_EQ(store.read(files[0], 0, 1).error().code, kCorrupt);
  for (std::size_t i = 1; i < files.size(); ++i) {
    EXPECT_TRUE(!stays(i) || store.holds(files[i], 100'000)) << i;
  }
  store.add(4 * kMiB);
  EXPECT_TRUE(store.sync());
}

TEST_F(StoreDamage, RepairNamesAndDropsAFileWithAFlippedByte) {
  fill(10, 100'000);
  damage_contents(files[3]);
  EXPECT_THAT(run(CheckMode::kVerify).problems,
              testing::ElementsAre(testing::HasSubstr(file_record(files[3], 0).names[0].name)));
  EXPECT_EQ(repair_and_count(), 9U);
  Driver store(folder);
  EXPECT_TRUE(store.records().at(files[3]).unfinished);
  EXPECT_EQ(store->settings(), (Settings{{"limit", "16M"}}));
}

TEST_F(StoreDamage, RepairKeepsAttachmentsAndMarksWhatWasDamaged) {
  fill(2, 100'000);
  {
    Driver store(folder);
    InodeRecord record = file_record(files[1], 100'000);
    record.has_attachment = true;
    store->put(record);
    store->put_attachment(files[1], "attached");
  }
  damage_contents(files[0]);
  EXPECT_EQ(repair_and_count(), 1U);
  Driver store(folder);
  EXPECT_TRUE(store.records().at(files[0]).damaged);
  EXPECT_FALSE(store.records().at(files[1]).damaged);
  EXPECT_EQ(store.attachment(files[1]), "attached");
}

TEST_F(StoreDamage, RepairLosesOnlyTheRecordsNearDamagedMetadata) {
  fill(5000, 100);
  const test::Path table = table_of("metadata");
  flip(table, std::filesystem::file_size(table) / 2);
  expect_refused();
  EXPECT_THAT(repair_and_count(), testing::AllOf(testing::Gt(4700U), testing::Lt(5000U)));
  EXPECT_TRUE(Driver(folder)->settings().contains(kRecordsLostSetting));
}

TEST_F(StoreDamage, RepairDoesNotBringBackTheOlderVersionOfADamagedRecord) {
  fill(1, 100);
  const test::Path older = table_of("metadata");
  const auto before = test::files(folder / "db");
  Driver(folder).write(files[0], 0, "newer");
  for (const auto& [name, contents] : snapshot(folder / "db")) {
    const bool newer = !before.contains(name) && name.ends_with(".sst");
    if (newer && contents.find("metadata") != std::string::npos) flip(folder / "db" / name, 10);
  }
  ASSERT_TRUE(test::present(older));
  EXPECT_EQ(repair_and_count(), 0U);
}

TEST_F(StoreDamage, RepairLosesOnlyTheFilesOfAMissingSegment) {
  fill(100, 100'000);
  std::filesystem::remove(segment_of(files[50]));
  expect_refused();
  EXPECT_THAT(repair_and_count(), testing::AllOf(testing::Gt(70U), testing::Lt(100U)));
}

TEST_F(StoreDamage, RepairLosesNothingToADamagedManifest) {
  fill(100, 100'000);
  const std::string current = *test::get(folder / "db/CURRENT");
  flip(folder / "db" / current.substr(0, current.size() - 1), 20);
  expect_refused();
  EXPECT_EQ(repair_and_count(), 100U);
}

TEST_F(StoreDamage, AManifestThatIsCutShortDoesNotUndoAnEdit) {
  fill(1, 100);
  Driver(folder).write(files[0], 0, "newer");
  const auto sound = snapshot(folder);
  const std::string current = sound.at("db/CURRENT");
  const test::Path manifest = folder / "db" / current.substr(0, current.size() - 1);
  for (const int percent : {99, 90, 75, 50}) {
    std::filesystem::remove_all(folder);
    for (const auto& [name, contents] : sound) test::put(folder / name, contents);
    std::filesystem::resize_file(manifest, std::filesystem::file_size(manifest) * percent / 100);
    if (!refusal(folder).empty()) run(CheckMode::kRepair);
    EXPECT_EQ(Driver(folder).read(files[0], 0, 5), "newer") << percent;
  }
}

TEST_F(StoreDamage, RepairLosesNothingToAMissingFormatFile) {
  fill(10, 100);
  std::filesystem::remove(folder / "lrufs.format");
  expect_refused();
  EXPECT_EQ(repair_and_count(), 10U);
}

TEST_F(StoreDamage, RepairSaysWhenTheSettingsAreLost) {
  fill(10, 100);
  flip(table_of("metadata"), 10);
  EXPECT_THAT(run(CheckMode::kRepair).problems,
              testing::Contains(testing::HasSubstr("limits and rules")));
}

TEST_F(StoreDamage, RepairLosesNothingToAGarbledFormatFile) {
  fill(10, 100);
  flip(folder / "lrufs.format", 3);
  expect_refused();
  EXPECT_EQ(repair_and_count(), 10U);
}

TEST_F(StoreDamage, RepairOfAStoreWithoutItsDatabaseLeavesAnEmptyOne) {
  fill(10, 100);
  std::filesystem::remove_all(folder / "db");
  expect_refused();
  EXPECT_EQ(repair_and_count(), 0U);
}

TEST_F(StoreDamage, NoDamageToAnyFileGivesWrongBytesOrDefeatsRepair) {
  fill(12, 70'000);
  std::filesystem::remove(folder / "ballast");
  const auto sound = snapshot(folder);
  std::mt19937 random(1);
  for (const auto& [victim, bytes] : sound) {
    for (int kind = 0; kind < 4 && !bytes.empty() && !HasFailure(); ++kind) {
      SCOPED_TRACE(victim + ", damage of kind " + std::to_string(kind));
      std::filesystem::remove_all(folder);
      for (const auto& [name, contents] : sound) test::put(folder / name, contents);
      const test::Path path = folder / victim;
      if (kind == 0) flip(path, random() % bytes.size());
      if (kind == 1) flip(path, bytes.size() - 1);
      if (kind == 2) std::filesystem::resize_file(path, random() % bytes.size());
      if (kind == 3) std::filesystem::remove(path);
      run(CheckMode::kRepair);
      count_whole();
    }
  }
}

}  // namespace
}  // namespace lrufs::store
