// The guide's examples run as they are written. Those that need systemd, Docker or a bucket are
// fenced as `shell`, and the others as `sh`.

#include <unistd.h>

#include <sstream>

#include "tests/commands/outcomes.h"
#include "tests/support/files.h"

namespace lrufs::test {
namespace {

// The commands of each section, by its heading.
std::map<std::string, std::string> examples_in(const std::string& page) {
  std::map<std::string, std::string> scripts;
  std::istringstream lines(page);
  std::string heading;
  bool is_example = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("```")) {
      is_example = line == "```sh";
    } else if (is_example) {
      scripts[heading] += line + '\n';
    } else if (line.starts_with("## ")) {
      heading = line;
    }
  }
  return scripts;
}

// A machine of their own, whose user has a cache folder already.
constexpr const char* kNewMachine = R"(
  set -e
  mount -t tmpfs srv /srv; mount -t tmpfs cache /var/cache
  sudo() { "$@"; }
  PATH=$(dirname "$PROGRAM"):$PATH
  trap 'for at in ~/.cache ~/demo /srv/cache; do ! mountpoint -q $at || lrufs unmount $at; done' EXIT
  mkdir -p ~/.cache/tool; echo value >~/.cache/tool/file
)";

TEST(Guide, ExamplesRunAsWritten) {
  if (::geteuid() != 0) GTEST_SKIP() << "a mount namespace needs root";
  if (!have_program("setfacl")) GTEST_SKIP() << "needs setfacl";
  const auto examples = examples_in(get(LRUFS_SOURCE "/docs/guide.md").value_or(""));
  EXPECT_GE(examples.size(), 5U);
  for (const auto& [heading, script] : examples) {
    const Scratch home;
    const Environment env{{"HOME", home.path()},
                          {"USER", "nobody"},
                          {"XDG_STATE_HOME", std::nullopt},
                          {"PROGRAM", lrufs_binary()}};
    const Outcome ran =
        run({"unshare", "--mount", "bash", "-c", kNewMachine + script}, {.env = env});
    EXPECT_TRUE(ran.ok()) << heading << '\n' << ran;
  }
}

}  // namespace
}  // namespace lrufs::test
