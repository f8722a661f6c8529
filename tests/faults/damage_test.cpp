// Stores that are damaged, or that must not be mounted.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <array>
#include <filesystem>
#include <map>

#include "tests/support/mount.h"

namespace lrufs::test {
namespace {

std::map<std::string, std::string> contents_under(const Path& folder) {
  std::map<std::string, std::string> contents;
  for (const std::string& name : files(folder)) contents[name] = get(folder / name).value();
  return contents;
}

// Wherever a file of the store holds these bytes, flips the first.
void flip_first_of(const Path& store, std::string_view bytes) {
  int flipped = 0;
  for (auto& [name, contents] : contents_under(store / "db")) {
    const std::size_t at = contents.find(bytes);
    if (at == std::string::npos) continue;
    contents[at] = static_cast<char>(~contents[at]);
    put(store / "db" / name, contents);
    ++flipped;
  }
  ASSERT_GT(flipped, 0);
}

void expect_refused_untouched(Mount& cache, const std::string& words) {
  const auto before = contents_under(cache.store());
  const Outcome refused = cache.try_mount();
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, testing::HasSubstr(words));
  EXPECT_FALSE(cache.mounted());
  EXPECT_TRUE(contents_under(cache.store()) == before);
}

TEST(DamagedBytes, FailTheReadEvictTheWholeEntryAndSpareTheRest) {
  Mount cache({"--group", "group"});
  for (const char* name : {"before", "group/damaged", "group/sibling", "after"}) {
    cache.put(name, value_of(name, 100'000));
  }
  cache.unmount();
  flip_first_of(cache.store(), value_of("group/damaged", 32));
  cache.mount();

  std::array<char, 100> bytes{};
  Descriptor file = open_file(cache / "group/damaged", O_RDONLY);
  EXPECT_EQ(error_of(::read(file.get(), bytes.data(), bytes.size())), EIO);
  file.reset();
  EXPECT_TRUE(eventually([&] { return !cache.has("group"); }));
  cache.put("later", value_of("later", 100'000));
  cache.remount();
  EXPECT_EQ(cache.files(), (Names{"before", "after", "later"}));
  for (const std::string& name : cache.files()) {
    EXPECT_TRUE(cache.get(name) == value_of(name, 100'000)) << name;
  }
}

TEST(FailedReads, ForWantOfDescriptorsEvictNothing) {
  // That makes more tables than a mount opens at its start.
  constexpr int kFiles = 100;
  Mount cache({"--max-size", "128M"});
  for (int i = 0; i < kFiles; ++i) cache.put(std::to_string(i), value_of(std::to_string(i), kMiB));
  cache.remount();

  rlimit usual{};
  ASSERT_EQ(::prlimit(cache.pid(), RLIMIT_NOFILE, nullptr, &usual), 0);
  const rlimit few{3, usual.rlim_max};
  ASSERT_EQ(::prlimit(cache.pid(), RLIMIT_NOFILE, &few, nullptr), 0);
  int failed = 0;
  for (int i = 0; i < kFiles; ++i) {
    const Descriptor file = open_file(cache / std::to_string(i), O_RDONLY);
    char byte = 0;
    const int error = error_of(::read(file.get(), &byte, 1));
    EXPECT_THAT(error, testing::AnyOf(0, EIO));
    failed += error == EIO ? 1 : 0;
  }
  ASSERT_EQ(::prlimit(cache.pid(), RLIMIT_NOFILE, &usual, nullptr), 0);

  EXPECT_GT(failed, 0);
  for (int i = 0; i < kFiles; ++i) {
    EXPECT_TRUE(cache.get(std::to_string(i)) == value_of(std::to_string(i), kMiB)) << i;
  }
  EXPECT_EQ(cache.stat("evictions"), 0U);
}

TEST(DamagedMetadata, IsRefusedUntilARepairSavesWhatItCan) {
  Mount cache({"--group", "group"});
  const auto add = [&](const std::string& name) { cache.put(name, value_of(name, 100)); };
  // The name is found in the store, as nothing before it lets it be compressed.
  const std::string marked = "Zq8#xW!v7Kp^Lm3@Rt";
  add("group/first");
  for (int i = 0; i < 600; ++i) add(i == 300 ? "group/" + marked : std::to_string(i));
  cache.unmount();
  flip_first_of(cache.store(), marked.substr(4, 10));

  const Outcome refused = cache.try_mount();
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, testing::HasSubstr("lrufs check --repair"));
  EXPECT_EQ(run_lrufs({"check", cache.store()}).status, 1);
  const Outcome repaired = run_lrufs({"check", "--repair", cache.store()});
  EXPECT_TRUE(repaired.ok()) << repaired;

  cache.mount();
  const Names names = cache.files();
  EXPECT_GT(names.size(), 400U);
  EXPECT_FALSE(names.contains("group/first")) << "the group has lost a file, so it must go";
  for (const std::string& name : names) EXPECT_EQ(cache.get(name), value_of(name, 100));
}

TEST(RefusedStore, InUseGoesOnServingItsOwner) {
  Mount first;
  first.put("x", "1");
  auto second = Mount::prepare({.store = first.store()});
  const Outcome refused = second.try_mount();
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, testing::HasSubstr("in use"));
  EXPECT_EQ(first.get("x"), "1");
}

TEST(RefusedStore, FromANewerReleaseIsUntouched) {
  Mount cache;
  cache.unmount();
  put(cache.store() / "lrufs.format", "lrufs store format 4\n");
  expect_refused_untouched(cache, "newer");
}

TEST(RefusedStore, OfOtherFilesIsUntouched) {
  auto cache = Mount::prepare();
  put(cache.store() / "thesis.tex", "precious");
  expect_refused_untouched(cache, "not an lrufs store");
}

}  // namespace
}  // namespace lrufs::test
