// Readers of a file that another process is still writing, as `tail -f` is.

#include <random>

#include "tests/mount/readers.h"
#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

class GrowingFile : public testing::TestWithParam<ReadBy> {};

INSTANTIATE_TEST_SUITE_P(Ways, GrowingFile, testing::ValuesIn(kWaysToRead));

// Mostly a few bytes at a time, so that the reader meets many pages that are partly written.
void write_in_pieces(const Descriptor& file, std::string_view value, std::mt19937 random) {
  while (!value.empty()) {
    const std::string_view piece = value.substr(0, 1 + (random() % (random() % 64 ? 90 : 9000)));
    ASSERT_EQ(write_all(file, piece), 0);
    value.remove_prefix(piece.size());
  }
}

TEST_P(GrowingFile, ShowsOnlyBytesThatWereWritten) {
  const Mount cache;
  unsigned seed = 0;
  for (const int flags : {O_WRONLY | O_TRUNC, O_WRONLY | O_APPEND, O_RDWR}) {
    const std::string name = std::to_string(++seed);
    const std::string value = value_of(name, 200 * kKiB);
    Gate created;
    Process writer = Process::fork([&] {
      const Descriptor file = open_file(cache / name, flags | O_CREAT);
      created.open();
      write_in_pieces(file, value, std::mt19937(seed));
      return 0;
    });
    ASSERT_TRUE(created.wait());

    const Descriptor reader = open_file(cache / name, O_RDONLY);
    std::string seen;
    for (unsigned round = 0; writer.running(); ++round) {
      if (round % 16 == 0) drop_cached_pages(reader);
      seen += read_rest(reader, seen.size(), GetParam());
    }
    seen += read_rest(reader, seen.size(), GetParam());
    EXPECT_TRUE(writer.wait().ok());
    EXPECT_TRUE(seen == value) << "with the flags " << flags;
  }
}

}  // namespace
}  // namespace lrufs::test
