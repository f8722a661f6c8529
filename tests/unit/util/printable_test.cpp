#include "fs/util/printable.h"

#include <gtest/gtest.h>

namespace lrufs::cache {
namespace {

TEST(Printable, LeavesOrdinaryTextAlone) {
  EXPECT_EQ(printable("a b/naïve 日本 🙂"), "a b/naïve 日本 🙂");
}

TEST(Printable, EscapesWhatATerminalWouldActOn) {
  EXPECT_EQ(printable("a\nb\t\x1b[2J\x7f\\"), R"(a\nb\t\x1b[2J\x7f\\)");
  EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)");
}

TEST(Printable, EscapesEachByteThatIsNotUtf8) {
  EXPECT_EQ(printable("\xff"), R"(\xff)");
  EXPECT_EQ(printable("\xc0\xaf"), R"(\xc0\xaf)");          // overlong
  EXPECT_EQ(printable("\xed\xa0\x80"), R"(\xed\xa0\x80)");  // a surrogate
  EXPECT_EQ(printable("\xe6\x97"), R"(\xe6\x97)");          // cut short
}

}  // namespace
}  // namespace lrufs::cache
