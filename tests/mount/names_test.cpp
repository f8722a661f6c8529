// Names, directories, renames and links.

#include <dirent.h>
#include <unistd.h>
#include <cstdio>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

TEST(FileNames, AnyThatLinuxAllowsLasts) {
  Mount cache;
  const Args names{
      "with space", "line\nbreak", "\xff\xfe\x01",       "-rf", "café", "*?[\\", "...", "Case",
      "case",       "%s{}",        std::string(255, 'n')};
  put_each(cache, names, 5);
  cache.remount();
  EXPECT_EQ(cache.files(), Names(names.begin(), names.end()));
  for (const std::string& name : names) EXPECT_TRUE(holds(cache, name, value_of(name, 5)));
}

TEST(FileNames, LongerThan255BytesAreRefused) {
  const Mount cache;
  const Path name = cache / std::string(256, 'n');
  put_each(cache, {"a"});
  EXPECT_EQ(try_put(name, ""), ENAMETOOLONG);
  EXPECT_EQ(try_open(name, O_RDONLY), ENAMETOOLONG);
  EXPECT_EQ(move(cache / "a", name), ENAMETOOLONG);
  EXPECT_EQ(::pathconf(cache.root().c_str(), _PC_NAME_MAX), 255);
}

TEST(Directories, NestDeeply) {
  Mount cache;
  Path deep;
  for (int level = 0; level < 200; ++level) deep /= "level";
  cache.put(deep / "file", "bottom");
  cache.remount();
  EXPECT_EQ(cache.get(deep / "file"), "bottom");
}

TEST(Directories, LinkCountFollowsSubdirectories) {
  Mount cache;
  ASSERT_TRUE(cache.shell("mkdir -p a/{x,y,z} b && touch a/file && mv a/x b && rmdir a/y").ok());
  EXPECT_EQ(cache.shell("stat -c %h a b b/x").out, "3\n3\n2\n");
  cache.remount();
  EXPECT_EQ(cache.shell("stat -c %h a b b/x").out, "3\n3\n2\n");
}

TEST(Directories, RemovedOneTakesNoNewNames) {
  const Mount cache;
  make_folder(cache / "gone");
  const Descriptor folder = open_file(cache / "gone", O_RDONLY);
  ASSERT_EQ(erase(cache / "gone"), 0);
  EXPECT_EQ(error_of(::mkdirat(folder.get(), "child", 0755)), ENOENT);
}

// Reads a directory one name at a time, and calls `meanwhile` after each.
std::multiset<std::string> list_slowly(const Path& folder,
                                       const std::function<void(const std::string&)>& meanwhile) {
  std::multiset<std::string> seen;
  DIR* stream = ::opendir(folder.c_str());
  while (const dirent* entry = stream != nullptr ? ::readdir(stream) : nullptr) {
    if (entry->d_name[0] == '.') continue;
    seen.insert(entry->d_name);
    meanwhile(entry->d_name);
  }
  if (stream != nullptr) ::closedir(stream);
  return seen;
}

// Enough for a listing to take many requests.
constexpr int kManyNames = 1500;

TEST(Listings, MissNothingWhileEachListedNameIsRemoved) {
  const Mount cache;
  put_fillers(cache, kManyNames, 0);
  const auto seen = list_slowly(cache.root(), [&](const auto& name) { erase(cache / name); });
  EXPECT_EQ(seen.size(), std::size_t{kManyNames});
  EXPECT_EQ(cache.files(), Names{});
}

TEST(Listings, ShowEachLastingNameOnceWhileOthersComeGoAndAreUsed) {
  const Mount cache;
  put_fillers(cache, kManyNames, 0);
  const Names lasting = cache.files();
  int step = 0;
  const auto seen = list_slowly(cache.root(), [&](const std::string& name) {
    if (!lasting.contains(name)) return;
    cache.get(name);
    cache.put("new" + std::to_string(++step), "");
    if (step % 3 != 0) erase(cache / ("new" + std::to_string(step - 1)));
  });
  for (const std::string& name : lasting) ASSERT_EQ(seen.count(name), 1U) << name;
}

TEST(Listings, RewindShowsWhatIsNew) {
  const Mount cache;
  DIR* stream = ::opendir(cache.root().c_str());
  ASSERT_NE(stream, nullptr);
  const auto rest = [&] {
    Names names;
    while (const dirent* entry = ::readdir(stream)) names.insert(entry->d_name);
    return names;
  };
  EXPECT_EQ(rest(), (Names{".", ".."}));
  put_each(cache, {"new"});
  ::rewinddir(stream);
  EXPECT_EQ(rest(), (Names{".", "..", "new"}));
  ::closedir(stream);
}

TEST(Renames, ReplaceTheTargetWhichStaysReadableWhileOpen) {
  Mount cache;
  cache.put("new", "new value");
  cache.put("target", "old");
  Descriptor old = open_file(cache / "target", O_RDONLY);
  ASSERT_EQ(move(cache / "new", cache / "target"), 0);
  EXPECT_EQ(read_all(old), "old");
  old.reset();
  EXPECT_EQ(cache.stat("size"), 9U);
  cache.remount();
  EXPECT_EQ(cache.files(), Names{"target"});
  EXPECT_EQ(cache.get("target"), "new value");
}

TEST(Renames, MoveADirectoryWithAllInIt) {
  Mount cache;
  put_each(cache, {"from/a", "from/deep/b", "full/c"});
  make_folder(cache / "to/empty");
  EXPECT_EQ(move(cache / "from", cache / "full"), ENOTEMPTY);
  EXPECT_EQ(move(cache / "from", cache / "from/deep/inside"), EINVAL);
  EXPECT_EQ(move(cache / "from", cache / "full/c"), ENOTDIR);
  EXPECT_EQ(move(cache / "full/c", cache / "from"), EISDIR);
  ASSERT_EQ(move(cache / "from", cache / "to/empty"), 0);
  cache.remount();
  EXPECT_EQ(cache.files(), (Names{"to/empty/a", "to/empty/deep/b", "full/c"}));
}

TEST(Renames, NoreplaceRefusesOnlyAnExistingTarget) {
  const Mount cache;
  put_each(cache, {"a", "b"});
  EXPECT_EQ(move(cache / "a", cache / "b", RENAME_NOREPLACE), EEXIST);
  EXPECT_EQ(move(cache / "a", cache / "c", RENAME_NOREPLACE), 0);
  EXPECT_EQ(cache.files(), (Names{"b", "c"}));
}

TEST(Renames, ExchangeSwapsAFileAndADirectory) {
  Mount cache;
  put_each(cache, {"one/file", "two/folder/inner"});
  EXPECT_EQ(move(cache / "one/file", cache / "absent", RENAME_EXCHANGE), ENOENT);
  ASSERT_EQ(move(cache / "one/file", cache / "two/folder", RENAME_EXCHANGE), 0);
  EXPECT_EQ(cache.shell("stat -c %h one two").out, "3\n2\n");
  cache.remount();
  EXPECT_EQ(cache.order(), (Order{"two/folder", "one/file"}));
  EXPECT_EQ(cache.files(), (Names{"two/folder", "one/file/inner"}));
}

TEST(Renames, OpenFileGoesOnUnderItsNewName) {
  Mount cache;
  Descriptor file = create(cache / "temporary");
  ASSERT_EQ(write_all(file, "one "), 0);
  ASSERT_EQ(move(cache / "temporary", cache / "final"), 0);
  ASSERT_EQ(write_all(file, "two"), 0);
  file.reset();
  cache.remount();
  EXPECT_EQ(cache.files(), Names{"final"});
  EXPECT_EQ(cache.get("final"), "one two");
}

TEST(HardLinks, CountOnceAndLeaveTogether) {
  Mount cache({"--max-size", "4"});
  put_each(cache, {"folder/a"}, 2);
  ASSERT_EQ(hard_link(cache / "folder/a", cache / "alias"), 0);
  cache.remount();
  put_each(cache, {"b"}, 2);
  EXPECT_EQ(cache.stat("entries"), 2U);
  EXPECT_EQ(status_of(cache / "alias").st_nlink, 2U);
  EXPECT_TRUE(cache.has("folder/a"));
  put_each(cache, {"c"}, 2);
  EXPECT_FALSE(cache.has("alias"));
  EXPECT_FALSE(cache.has("folder/a"));
}

TEST(HardLinks, ShareContentsAndOutliveTheFirstName) {
  Mount cache;
  cache.put("first", "one");
  ASSERT_EQ(hard_link(cache / "first", cache / "second"), 0);
  ASSERT_EQ(append(cache / "second", " two"), 0);
  EXPECT_EQ(cache.get("first"), "one two");
  ASSERT_EQ(erase(cache / "first"), 0);
  cache.remount();
  EXPECT_EQ(cache.get("second"), "one two");
  EXPECT_EQ(status_of(cache / "second").st_nlink, 1U);
}

TEST(Symlinks, KeepTheirTargetsDanglingOrNot) {
  Mount cache;
  const std::string longest(4095, 't');
  cache.put("folder/file", "value");
  ASSERT_EQ(soft_link("folder/file", cache / "good"), 0);
  ASSERT_EQ(soft_link(longest, cache / "dangling"), 0);
  cache.remount();
  EXPECT_EQ(cache.get("good"), "value");
  EXPECT_EQ(std::filesystem::read_symlink(cache / "dangling"), longest);
  EXPECT_EQ(status_of(cache / "dangling").st_size, 4095);
}

}  // namespace
}  // namespace lrufs::test
