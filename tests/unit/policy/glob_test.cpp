#include "policy/glob.h"

#include <fnmatch.h>
#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>

namespace lrufs::policy {
namespace {

std::optional<std::string_view> starred(std::string_view pattern, std::string_view name) {
  return NamePattern::parse(pattern).value().match(name);
}

TEST(NamePattern, AgreesWithFnmatchOnRandomPatterns) {
  const std::array tokens{"a",    "b",    "-",     "*",    "*",   "?",           "[ab]", "[!a]",
                          "[^b]", "[]a]", "[a-c]", "[a-]", "\\*", "[[:digit:]]", "\\a",  "[\\]]"};
  const std::string_view letters = "aabbc-*]1";
  std::mt19937 random(1);
  int matches = 0;
  for (int round = 0; round < 50'000; ++round) {
    std::string pattern;
    std::string name;
    for (auto n = 1 + random() % 5; n > 0; --n) pattern += tokens[random() % tokens.size()];
    for (auto n = 1 + random() % 6; n > 0; --n) name += letters[random() % letters.size()];
    const bool expected = fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    ASSERT_EQ(starred(pattern, name).has_value(), expected) << pattern << " on " << name;
    matches += expected ? 1 : 0;
  }
  EXPECT_GT(matches, 1000);
}

TEST(NamePattern, CountedClassMatchesThatManyOfItsBytes) {
  const std::string hash = std::string(32, '0') + std::string(32, 'f');
  EXPECT_EQ(starred("*-[[:hex{64}:]]-*", "a-b-" + hash + "-c"), "a-b");
  EXPECT_TRUE(starred("[[:hex{64}:]]", hash));
  for (const std::string& other :
       {hash + "0", hash.substr(1), hash.substr(1) + "g", "F" + hash.substr(1)}) {
    EXPECT_FALSE(starred("[[:hex{64}:]]", other)) << other;
  }
  EXPECT_TRUE(starred("[[:digit{2}:]][[:base32hex{2}:]][[:hex:]x]", "09avx"));
  EXPECT_FALSE(starred("[[:base32hex{2}:]]", "aw"));
}

TEST(NamePattern, CountMustFitANameAndStandAlone) {
  EXPECT_TRUE(NamePattern::parse("[[:hex{255}:]]"));
  for (const char* bad :
       {"[[:hex{0}:]]", "[[:hex{256}:]]", "[[:hex{}:]]", "[[:hex{-1}:]]", "[[:hex{2,4}:]]",
        "[[:hex{2}:]x]", "[![:hex{2}:]]", "[[:hax{2}:]]", "[[:hex{99999999999999999999999}:]]"}) {
    EXPECT_FALSE(NamePattern::parse(bad)) << bad;
  }
}

TEST(NamePattern, BracesElsewhereStandForThemselves) {
  EXPECT_TRUE(starred("[0-9a-f]{2}", "a{2}"));
  EXPECT_TRUE(starred("[[:digit:]]{2}", "1{2}"));
  EXPECT_TRUE(starred("[:hex{2}:]", "{"));
  EXPECT_FALSE(starred("[0-9a-f]{2}", "aa"));
}

TEST(NamePattern, FirstStarStandsForTheShortestTextThatFits) {
  EXPECT_EQ(starred("*.index", "a.index.index"), "a.index");
  EXPECT_EQ(starred("lib*.so", "libz.so"), "z");
  EXPECT_EQ(starred("*.tmp*", "a.tmp1.tmp2"), "a");
  EXPECT_EQ(starred(R"(*-?????-of-?????)", "train-00000-of-00002"), "train");
  EXPECT_EQ(starred("*.lock", ".lock"), "");
}

TEST(NamePattern, HeadAndTailDoNotOverlap) {
  EXPECT_FALSE(starred("ab*ba", "aba"));
  EXPECT_FALSE(starred("*ab*b", "aab"));
}

// A matcher that backtracks would not finish.
TEST(NamePattern, ManyStarsFailWithoutBacktracking) {
  std::string pattern;
  for (int i = 0; i < 100; ++i) pattern += "*a";
  EXPECT_FALSE(starred(pattern + "*b*", std::string(255, 'a')));
}

TEST(NamePattern, FillsItsOnlyStar) {
  EXPECT_EQ(NamePattern::parse("a\\**.b")->fill("x"), "a*x.b");
  EXPECT_FALSE(NamePattern::parse("*.?")->fill("x"));
  EXPECT_FALSE(NamePattern::parse("*.*")->fill("x"));
}

}  // namespace
}  // namespace lrufs::policy
