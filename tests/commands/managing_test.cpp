#include <nlohmann/json.hpp>

#include "tests/commands/outcomes.h"
#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

TEST(Stats, ArePlainInAPipeAndAgreeWithTheFiles) {
  const Mount cache({"--memory", "--max-size", "4"});
  for (const char* name : {"pip/x", "pip/y", "go/z"}) cache.put(name, "12");
  cache.get("go/z");
  const Outcome text = cache.command("stats");
  EXPECT_THAT(text, Prints("100%  4 B of 4 B"));
  EXPECT_THAT(text, Prints("1 hit, 3 puts"));
  EXPECT_THAT(text, Prints("1 entry, lately to meet --max-size"));
  EXPECT_THAT(text, Prints("  pip\n"));
  EXPECT_EQ(text.out.find('\x1b'), std::string::npos);

  const auto json = nlohmann::json::parse(run_lrufs({"stats", cache / "pip", "--json"}).out);
  EXPECT_EQ(json.at("evictions"), cache.stat("evictions"));
  EXPECT_EQ(json.at("pid"), cache.pid());
  EXPECT_THAT(cache.get(".lrufs/metrics").value(), testing::HasSubstr("\nlrufs_puts_total 3\n"));
}

TEST(Stats, HaveColourOnATerminalUnlessNoColor) {
  const Mount cache({"--memory"});
  const auto on_terminal = [&](const std::optional<std::string>& no_color) {
    return run({"script", "-qec", "LC_ALL=C.UTF-8 \"$LRUFS\" stats .", "/dev/null"},
               {.folder = cache.root(),
                .env = {{"LRUFS", lrufs_binary()}, {"TERM", "xterm"}, {"NO_COLOR", no_color}}});
  };
  EXPECT_THAT(on_terminal(std::nullopt), testing::AllOf(Prints("\x1b["), Prints("░")));
  EXPECT_THAT(on_terminal("1"), testing::AllOf(Prints("Size"), testing::Not(Prints("\x1b["))));
}

TEST(Listing, GivesTheNextVictimFirstAndIsNoUse) {
  const Mount cache({"--memory"});
  EXPECT_EQ(cache.order(), Args{});
  for (const char* name : {"a/x", "b/y", "a/z"}) cache.put(name, "12");
  cache.get("a/x");
  const Outcome beneath = run_lrufs({"ls", "."}, {.folder = cache / "a"});
  EXPECT_THAT(beneath.out, testing::MatchesRegex("[^\n]*PATH\n +2 B [^\n]* a/z\n[^\n]* a/x\n"));
  EXPECT_TRUE(run_lrufs({"explain", cache / "b/y"}).ok());
  EXPECT_EQ(cache.order(), (Args{"b/y", "a/z", "a/x"}));
  EXPECT_THAT(run_lrufs({"ls", cache / "absent"}), Refuses(1, "absent"));
}

TEST(Listing, AReaderThatStallsHoldsNobodyUp) {
  Mount cache({"--memory"});
  constexpr std::size_t kFiles = 1500;
  const std::string deep = std::string(250, 'd') + '/' + std::string(250, 'e') + '/';
  for (std::size_t number = 0; number < kFiles; ++number) {
    cache.put(deep + std::to_string(number), "");
  }
  const char* script = R"("$0" ls "$1" | { read -r line; echo "$line"; exec sleep 60; })";
  const Process stalled = Process::spawn({"sh", "-c", script, lrufs_binary(), cache.root()});
  ASSERT_TRUE(eventually([&] { return !stalled.out().empty(); }));
  cache.put("x", "1");
  EXPECT_EQ(cache.order().size(), kFiles + 1);
  cache.unmount();
}

TEST(HostileNames, StayDataInEveryCommand) {
  const Mount cache({"--memory"});
  const std::string name = "-\x1b[2J\n\xff";
  cache.put(Path(name) / name, "1");
  const Path path = cache / name / name;
  for (const Args& command : {Args{"ls", cache.root()}, Args{"stats", path}, Args{"explain", path},
                              Args{"clear", path, "--dry-run"}, Args{"pin", path}}) {
    const Outcome outcome = run_lrufs(command);
    EXPECT_THAT(outcome, Prints("-\\x1b[2J\\n\\xff")) << command[0];
    EXPECT_EQ(outcome.out.find_first_of("\x1b\xff"), std::string::npos) << command[0];
  }
  EXPECT_EQ(cache.entries().at(0).at("path_hex"), "2d1b5b324a0aff2f2d1b5b324a0aff");
  EXPECT_THAT(run_lrufs({"pin", path.string() + "2"}), Refuses(1, "\\n\\xff2"));
}

TEST(Explain, TellsOfEntriesRulesAndRemovals) {
  const Mount cache({"--memory", "--max-size", "3", "--group", "pkgs/*"});
  for (const char* name : {"old", "pkgs/a/x", "pkgs/a/y", "new"}) cache.put(name, "1");
  EXPECT_EQ(cache.try_put("big", "1234"), EFBIG);
  const auto explain = [&](const char* name) { return run_lrufs({"explain", cache / name}); };
  EXPECT_THAT(explain("pkgs/a/y"), Prints("group pkgs/a, 2 B"));
  EXPECT_THAT(explain("pkgs/a/y"), Prints("group pkgs/* (yours)"));
  EXPECT_THAT(explain("pkgs/a/y"), Prints("1 of 2, but other processes' writes pass over it"));
  EXPECT_THAT(explain("new"), Prints("2 of 2, behind 1 entry (2 B)"));
  EXPECT_THAT(explain("old"), Prints("to meet --max-size"));
  EXPECT_THAT(explain("big"), Prints("rejected  big"));
  EXPECT_THAT(explain("big"), Prints("too large for one entry"));
  EXPECT_THAT(explain("never"), Prints("not lately evicted"));
  EXPECT_THAT(explain("pkgs"), Prints("none"));
}

TEST(ReadOnlyMount, IsInspectedButNotChangedByCommands) {
  Mount cache;
  for (const char* name : {"x", "y"}) cache.put(name, "1");
  cache.remount({"-o", "ro"});
  const Scratch source;
  for (const Args& command :
       {Args{"clear", cache.root()}, Args{"resize", cache.root(), "--max-entries", "1"},
        Args{"pin", cache / "x"}, Args{"unpin", cache / "x"},
        Args{"import", source.path(), cache.root()}}) {
    EXPECT_THAT(run_lrufs(command), Refuses(1, "mounted read-only")) << command[0];
  }
  EXPECT_THAT(cache.command("clear", {"--dry-run"}), Prints("Would evict 2 entries"));
  EXPECT_THAT(run_lrufs({"explain", cache / "x"}), Prints("the next victim"));
  EXPECT_THAT(cache.command("stats"), Prints("2 B of"));
  EXPECT_EQ(cache.order(), (Args{"x", "y"}));
}

TEST(Resize, EvictsAtOnceAndIsRemembered) {
  Mount cache({"--max-size", "1G"});
  for (const char* name : {"x", "y", "z"}) cache.put(name, "1");
  EXPECT_THAT(cache.command("resize", {"--max-entries", "1", "--max-age", "30d"}),
              Prints("max-size 1 GiB, max-entries 1, max-age 30d.\nEvicted 2 entries"));
  EXPECT_EQ(cache.files(), Names{"z"});
  cache.remount();
  EXPECT_EQ(cache.stat("max_entries"), 1U);
  EXPECT_TRUE(cache.command("resize", {"--max-entries", "-1"}).ok());
  EXPECT_TRUE(cache.stats().at("max_entries").is_null());
}

TEST(Resize, AForgottenUnitDoesNotEmptyTheCache) {
  Mount cache;
  cache.put("x", value_of("x", 2 * kMiB));
  EXPECT_THAT(cache.command("resize", {"--max-size", "10"}), Refuses(1, "10B"));
  cache.unmount();
  EXPECT_THAT(cache.try_mount({"--max-size", "10"}), Refuses(1, "10B"));
  cache.mount();
  EXPECT_TRUE(cache.has("x"));
  EXPECT_TRUE(cache.command("resize", {"--max-size", "10B"}).ok());
  EXPECT_FALSE(cache.has("x"));
}

TEST(Clear, TakesOneFolderAndSparesTheOpenAndTheKept) {
  const Mount cache({"--memory", "--keep", "*.conf"});
  for (const char* name : {"a/x", "a/open", "a/tool.conf", "ab/y"}) cache.put(name, "1");
  const Descriptor held = open_file(cache / "a/open", O_RDONLY);
  std::filesystem::create_symlink(cache / "a", cache.scratch() / "link");
  const Outcome rehearsal = run_lrufs({"clear", cache.scratch() / "link", "--dry-run"});
  EXPECT_THAT(rehearsal,
              Prints(" a/x\nWould evict 1 entry (1 B), leaving 2 that are open or kept"));
  EXPECT_THAT(cache.command("clear", {"--older-than", "1h"}), Prints("Evicted 0 entries"));
  EXPECT_TRUE(cache.has("a/x"));
  EXPECT_THAT(run_lrufs({"clear", cache / "a", "--older-than", "0s"}), Prints("Evicted 1 entry"));
  EXPECT_EQ(cache.files(), (Names{"a/open", "a/tool.conf", "ab/y"}));
}

TEST(Pin, LastsAcrossARemountUntilUnpinned) {
  Mount cache({"--max-size", "2"});
  cache.put("x", "1");
  EXPECT_THAT(run_lrufs({"pin", cache / "x"}), Prints("Pinned x"));
  cache.remount();
  for (const char* name : {"y", "z"}) cache.put(name, "1");
  EXPECT_EQ(cache.files(), (Names{"x", "z"}));
  EXPECT_THAT(run_lrufs({"explain", cache / "x"}), Prints("pinned"));
  EXPECT_THAT(run_lrufs({"unpin", cache / "x"}), Prints("Unpinned x"));
  cache.put("w", "12");
  EXPECT_EQ(cache.files(), Names{"w"});
}

TEST(Pin, UnpinSaysWhatStillKeepsTheEntry) {
  const Mount cache({"--memory", "--keep", "*.conf"});
  for (const char* name : {"a/x", "tool.conf"}) cache.put(name, "1");
  EXPECT_TRUE(run_lrufs({"pin", cache / "a"}).ok());
  EXPECT_THAT(run_lrufs({"unpin", cache / "a/x"}), Prints("a folder above still keeps it"));
  EXPECT_THAT(run_lrufs({"unpin", cache / "tool.conf"}), Prints("a rule still keeps it"));
  EXPECT_THAT(run_lrufs({"unpin", cache / "a"}), Prints("Unpinned a;"));
  EXPECT_THAT(run_lrufs({"unpin", cache / "a/x"}), Prints("There is no pin on a/x\n"));
}

TEST(Pin, OutlastsReplacingTheFileByRename) {
  Mount cache;
  cache.put("x", "old");
  EXPECT_TRUE(run_lrufs({"pin", cache / "x"}).ok());
  cache.put("draft", "new");
  std::filesystem::rename(cache / "draft", cache / "x");
  EXPECT_TRUE(cache.command("clear").ok());
  cache.remount();
  EXPECT_THAT(cache.command("resize", {"--max-size", "1"}), Prints("exceeds a limit"));
  EXPECT_EQ(cache.get("x"), "new");
}

TEST(Rules, AreShownWithTheirOwnBackslashesAndNoControls) {
  const Mount cache({"--memory", "--keep", "a\\*\x1b"});
  EXPECT_THAT(run_lrufs({"explain", cache / "a*\x1b"}), Prints("keep a\\*\\x1b (yours)"));
  EXPECT_THAT(cache.get(".lrufs/rules").value(), testing::EndsWith("keep a\\*\\x1b\n"));
  EXPECT_THAT(cache.command("mount", {"--keep", "a[b"}), Refuses(2, "write \\[ for"));
}

TEST(Check, FindsDamageAndRepairsIt) {
  Mount cache;
  const std::string value = value_of("x", kMiB);
  cache.put("x", value);
  cache.unmount();
  int flipped = 0;
  for (const std::string& name : files(cache.store())) {
    const std::size_t at = get(cache.store() / name)->find(value.substr(500'000, 32));
    if (at == std::string::npos) continue;
    ASSERT_EQ(write_at(open_file(cache.store() / name, O_WRONLY), at, "damage"), 0);
    ++flipped;
  }
  ASSERT_GT(flipped, 0);
  EXPECT_THAT(run_lrufs({"check", cache.store()}), Refuses(1, "--repair"));
  EXPECT_THAT(run_lrufs({"check", cache.store(), "--repair"}), Prints("repaired"));
  EXPECT_THAT(run_lrufs({"check", cache.store()}), Prints("0 problems"));
  cache.mount();
  EXPECT_FALSE(cache.has("x"));
}

}  // namespace
}  // namespace lrufs::test
