#include "fs/report/report.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "fs/report/words.h"

namespace lrufs::report {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

constexpr cache::Timestamp kSecond = 1'000'000'000;
constexpr cache::Timestamp kNow = 1'700'000'000 * kSecond;
constexpr std::uint64_t kMiB = 1U << 20U;
constexpr std::string_view kHostile = "a\n\x1b[2J\"\\\x7f\xc2\x9b\xff";

cache::Stats busy_cache() {
  return {.pid = 7,
          .mount_point = "/cache",
          .store = "/store",
          .now = kNow,
          .mounted_at = kNow - 7200 * kSecond,
          .limits = {.max_size = 1024 * kMiB},
          .size = 768 * kMiB,
          .entries = 1200,
          .inodes = 1300,
          .disk_size = 800 * kMiB,
          .counters = {.hits = 900, .puts = 100, .evictions = 40},
          .next_victim_used_at = kNow - 90 * kSecond,
          .binding_limit = cache::Cause::kSize,
          .last_victim_idle = 300 * kSecond,
          .folders = {{"pip", 768 * kMiB, 1200, {3, 1, 40}, kNow - 90 * kSecond}},
          .folder_count = 1,
          .size_curve = {{0.25, 0.5}, {0.5, 0.7}, {1, 0.9}, {2, 0.95}, {4, 0.95}}};
}

bool is_printable_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); });
}

TEST(Words, SizesRoundToOneDecimalAndNeverShow1024) {
  EXPECT_EQ(size_text(0), "0 B");
  EXPECT_EQ(size_text(1023), "1023 B");
  EXPECT_EQ(size_text(1536), "1.5 KiB");
  EXPECT_EQ(size_text(kMiB - 1), "1 MiB");
  EXPECT_EQ(size_text(policy::kUnlimited), "16 EiB");
}

TEST(Words, CountsAreGroupedAndAgreeWithTheirNoun) {
  EXPECT_EQ(count_text(999), "999");
  EXPECT_EQ(count_text(1'234'567), "1,234,567");
  EXPECT_EQ(amount_text(1, 10), "1 entry (10 B)");
}

TEST(Words, TimesShowTheirTwoLargestUnits) {
  EXPECT_EQ(duration_text(-5s), "0s");
  EXPECT_EQ(duration_text(59s), "59s");
  EXPECT_EQ(duration_text(3h + 20min + 5s), "3h 20m");
  EXPECT_EQ(duration_text(720h), "30d");
}

TEST(StatsText, AnswersAtAGlance) {
  EXPECT_EQ(stats_text(busy_cache(), Style::kPlain), R"(/cache, mounted 2h ago
  Size        75%  768 MiB of 1 GiB
  Entries    1,200, no limit
  Hit rate    90%  900 hits, 100 puts
  Evicted    40 entries, lately to meet --max-size
  Lifetime   an unused entry lasts about 5m
  Oldest     the next victim has been idle for 1m 30s
  Store      800 MiB in /store

Estimated hit rate at other sizes
  256 MiB     50%
  512 MiB     70%
  1 GiB       90%  now
  2 GiB       95%
  4 GiB       95%

        SIZE   ENTRIES HIT RATE   EVICTED  OLDEST  FOLDER
     768 MiB     1,200      75%        40  1m 30s  pip
)");
}

TEST(StatsText, OnlyTheColourStyleHasEscapes) {
  const std::string bars = stats_text(busy_cache(), Style::kBars);
  EXPECT_THAT(bars, HasSubstr("###############.....  75%"));
  EXPECT_TRUE(is_printable_ascii(bars));
  EXPECT_THAT(stats_text(busy_cache(), Style::kColour), HasSubstr("\x1b["));
}

TEST(StatsText, SaysWhenThereIsTooLittleData) {
  const std::string text = stats_text({}, Style::kBars);
  EXPECT_THAT(text, HasSubstr("too little data"));
  EXPECT_THAT(text, Not(HasSubstr("nan")));
}

TEST(StatsText, TellsTheCurveInEntriesWhereTheyBind) {
  cache::Stats stats = busy_cache();
  stats.limits.max_entries = 1200;
  stats.binding_limit = cache::Cause::kEntries;
  EXPECT_THAT(stats_text(stats, Style::kPlain), HasSubstr("2,400 entries  95%"));
}

TEST(StatsJson, HasThePromisedKeysWithNullForNoLimit) {
  const json stats = json::parse(stats_json(busy_cache()));
  const json promised = {{"pid", 7},
                         {"max_size", 1024 * kMiB},
                         {"max_entries", nullptr},
                         {"size", 768 * kMiB},
                         {"entries", 1200},
                         {"disk_size", 800 * kMiB},
                         {"hits", 900},
                         {"puts", 100},
                         {"evictions", 40},
                         {"rejections", 0},
                         {"hit_rate", 0.9}};
  for (const auto& [key, value] : promised.items()) EXPECT_EQ(stats.at(key), value) << key;
  EXPECT_EQ(stats.at("size_curve").at(3).at("max_size"), 2048 * kMiB);
  EXPECT_FALSE(stats.contains("remote_hits"));
}

TEST(StatsJson, GainsKeysWithARemote) {
  cache::Stats with_remote = busy_cache();
  with_remote.remote = {"s3://bucket/prefix", 1, 2, 3};
  const json stats = json::parse(stats_json(with_remote));
  EXPECT_EQ(stats.at("remote_hits"), 1);
  EXPECT_EQ(stats.at("remote_uploads"), 2);
  EXPECT_EQ(stats.at("remote_errors"), 3);
}

TEST(EntryJson, ValidNamesRoundTrip) {
  for (const std::string name : {"new\nline", "q\"\\x41", "\x7f\xc2\x9b", "日本語/😀"}) {
    const std::string text = entry_json({.path = name, .last_used = kNow + kSecond / 4});
    EXPECT_TRUE(is_printable_ascii(text)) << text;
    const json entry = json::parse(text);
    EXPECT_EQ(entry.at("path"), name);
    EXPECT_EQ(entry.at("last_used"), 1'700'000'000.25);
    EXPECT_FALSE(entry.contains("path_hex"));
  }
}

TEST(EntryJson, OtherNamesKeepTheirBytesInHex) {
  const json entry = json::parse(entry_json({.path = "a\xff"}));
  EXPECT_EQ(entry.at("path"), "a\\xff");
  EXPECT_EQ(entry.at("path_hex"), "61ff");
  // A surrogate, an overlong form, a character past U+10FFFF and a cut one.
  for (const char* name : {"\xed\xa0\x80", "\xc0\xaf", "\xf4\x90\x80\x80", "\xe2\x82"}) {
    EXPECT_TRUE(json::parse(entry_json({.path = name})).contains("path_hex"));
  }
}

TEST(Names, AreEscapedInEveryOutput) {
  const std::string name(kHostile);
  cache::Stats stats = busy_cache();
  stats.mount_point = stats.folders[0].name = name;
  stats.store = name;
  stats.remote = {.url = name, .warning = name};
  const cache::EntryInfo entry{.path = name};
  for (const std::string& text :
       {stats_text(stats, Style::kPlain), stats_json(stats), metrics(stats),
        entry_line(entry, kNow),
        explanation_text(name, {.exists = true, .entry = entry, .rules = {name}}, kNow),
        explanation_text(name, {.removal = cache::Removal{name}}, kNow)}) {
    EXPECT_TRUE(is_printable_ascii(text)) << text;
    EXPECT_THAT(text, Not(HasSubstr("a\n")));
  }
}

TEST(Quotas, EachHasABar) {
  cache::Stats stats = busy_cache();
  stats.quotas = {{"models", 10 * kMiB, 7 * kMiB, 2, {3, 1, 5}}};
  stats.quota_count = 3;
  EXPECT_THAT(stats_text(stats, Style::kBars), testing::EndsWith(R"(
             FILL       SIZE      QUOTA HIT RATE   EVICTED  FOLDER
  #######...  70%      7 MiB     10 MiB      75%         5  models
  and 2 more quotas
)"));
}

TEST(Quotas, HaveABoundedNumberOfSeriesWithEscapedLabels) {
  cache::Stats stats = busy_cache();
  const auto lines_with = [&](std::size_t quotas) {
    stats.quotas.assign(quotas, {"a\"\n\xff", 1});
    return std::ranges::count(metrics(stats), '\n');
  };
  EXPECT_EQ(lines_with(1000), lines_with(100));
  EXPECT_THAT(metrics(stats), HasSubstr(R"(lrufs_quota_max_size_bytes{path="a\"\\n\\xff"} 1)"));
}

TEST(Metrics, EachSeriesIsDeclaredUniqueAndFreeOfNames) {
  cache::Stats stats = busy_cache();
  stats.remote.emplace();
  std::istringstream lines(metrics(stats));
  std::set<std::string> seen;
  std::string family;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("# HELP ")) continue;
    if (line.starts_with("# TYPE ")) {
      family = line.substr(7, line.rfind(' ') - 7);
      EXPECT_EQ(family.ends_with("_total"), line.ends_with(" counter")) << line;
      continue;
    }
    EXPECT_THAT(line, testing::MatchesRegex(family + R"((\{factor="[0-9.]+"\})? [0-9.]+)"));
    EXPECT_TRUE(seen.insert(line.substr(0, line.find(' '))).second) << line;
  }
  EXPECT_THAT(seen, testing::IsSupersetOf({"lrufs_hits_total", "lrufs_remote_errors_total"}));
  EXPECT_FALSE(seen.contains("lrufs_max_entries"));
}

TEST(Explanation, GivesThePlaceInLine) {
  const cache::Explanation explanation{
      .exists = true,
      .entry = cache::EntryInfo{"pkgs/a", cache::EntryKind::kGroup, 2048, 3, kNow - 5 * kSecond},
      .rules = {"group pkgs/* (yours)"},
      .entries_ahead = 2,
      .bytes_ahead = 100,
      .evictable_entries = 9};
  EXPECT_EQ(explanation_text("pkgs/a/x", explanation, kNow), R"(pkgs/a/x
  entry     group pkgs/a, 2 KiB in 3 inodes
  last use  5s ago
  in line   3 of 9, behind 2 entries (100 B)
  rule      group pkgs/* (yours)
)");
}

}  // namespace
}  // namespace lrufs::report
