#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "policy/rules.h"

namespace lrufs::policy {
namespace {

std::string normal(std::string_view text, std::string_view origin = "my.rules") {
  const auto result = normalize_rules(text, origin);
  return result ? *result : result.error().message;
}

TEST(RulesFile, ReadsLikeACleanOneHoweverItWasSaved) {
  const std::string clean = "keep mes données/*.conf\nstem *.a b\\ c/*.b\n";
  for (const std::string_view variant : {
           "keep mes données/*.conf\r\nstem *.a b\\ c/*.b\r\n",
           "keep mes données/*.conf\rstem *.a b\\ c/*.b",
           "\xef\xbb\xbfkeep mes données/*.conf\n\xef\xbb\xbfstem *.a b\\ c/*.b\n",
           "\tkeep\tmes données/*.conf\t\n  stem   *.a\t\tb\\ c/*.b  \n",
           "# why\n\n \nkeep mes données/*.conf # and why\r\nstem *.a b\\ c/*.b\t#\n#",
       }) {
    EXPECT_EQ(normal(variant), clean);
  }
  EXPECT_EQ(normal(clean), clean);
}

TEST(RulesFile, KeepsEscapedBlanksAndHashesWithinAGlob) {
  EXPECT_EQ(normal("keep a\\  \nkeep \\#a#\nkeep a \\#b"), "keep a\\ \nkeep \\#a#\nkeep a \\#b\n");
}

TEST(RulesFile, HasSplitsMarkersAndQuotas) {
  EXPECT_EQ(normal("split  my files/\nmarker\tHEAD  refs/ # bare\nquota a=b/=1.5 GiB\nquota !a"),
            "split my files/\nmarker HEAD refs/\nquota a=b/=1.5 GiB\nquota !a\n");
}

TEST(RulesFile, EmptyOneHasNoRules) {
  EXPECT_EQ(normal(""), "");
  EXPECT_EQ(normal("\xef\xbb\xbf\r\n"), "");
}

TEST(RulesFile, BadLineIsRefusedWithFileLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"kepe *.a", "'kepe' is no kind of rule"},
      {"!*.a", "is no kind of rule"},
      {"keep", "keep needs a glob"},
      {"keep # nothing", "keep needs a glob"},
      {"keep !", "names nothing"},
      {"group /", "names nothing"},
      {"keep a[b", "[ without a ]"},
      {"keep [[:letter:]]", "unknown class"},
      {"keep [z-a]", "runs backwards"},
      {"keep caf[éè]", "several bytes"},
      {"keep a\\", "nothing to escape"},
      {"keep ./a", "plain path"},
      {"keep a//b", "plain path"},
      {"keep \"a b\"", "in quotes"},
      {"stem my dir/*.a", "'my' needs a *"},
      {"stem *.a/", "ends in a slash"},
      {"stem *.a !*.b", "line of their own"},
      {"series *.lock?", "one marker"},
      {"pointer index/*", "two globs"},
      {"split", "split needs a glob"},
      {"marker *.git", "'*.git' is not a plain name"},
      {"marker a/b", "not a plain name"},
      {"marker */a b", "or none"},
      {"marker */", "not a plain name"},
      {"marker */*/a", "not a plain name"},
      {"marker /", "not a plain name"},
      {"marker !.git", "'split' exempts a folder"},
      {"quota models/", "needs a glob and a size"},
      {"quota =5G", "needs a glob and a size"},
      {"quota models/=0", "allows nothing"},
      {"quota models/=much", "'much'"},
      {"quota a[=5G", "[ without a ]"},
      {std::string("k\0e\0e\0p\0", 8), "save the file as UTF-8"},
  };
  for (const auto& [line, cause] : cases) {
    const std::string message = normal("keep fine\r\n\r\n" + line + "\r\n");
    EXPECT_TRUE(message.starts_with("my.rules:3: ")) << message;
    EXPECT_NE(message.find(cause), std::string::npos) << message;
  }
}

TEST(RulesFile, FlagIsRefusedWithoutALineNumber) {
  EXPECT_TRUE(normal("keep a[", "--keep").starts_with("--keep: the glob 'a['"));
}

TEST(RulesFile, IsRefusedPastOneMebibyte) {
  std::string text = "keep a\n#";
  text.resize(std::size_t{1} << 20U, 'x');
  EXPECT_EQ(normal(text), "keep a\n");
  EXPECT_TRUE(normal(text + "x").starts_with("my.rules: rules may take at most 1 MiB"));
}

}  // namespace
}  // namespace lrufs::policy
