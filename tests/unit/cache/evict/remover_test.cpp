#include <unistd.h>

#include "tests/support/results.h"
#include "tests/unit/cache/cache_fixture.h"

namespace lrufs::cache {
namespace {

// The loop does not run between a test's lines, so what is left to later slices stays undone.
class ManyLinks : public CacheTest {
 protected:
  static constexpr int kLinks = 200;
  static constexpr int kMostAtOnce = 20;

  static std::string name(int number) { return "d/" + std::to_string(number); }

  NodeRef put_linked(const std::string& home) {
    EXPECT_TRUE(put(home, 5));
    for (int number = 0; number < kLinks; ++number) EXPECT_TRUE(link(home, name(number)));
    parts().writer.commit();
    return &node(home);
  }

  void evict(Item& entry) { parts().evictor.evict(entry, {}); }
  void expect_names_to_be_left(const Node& file) const {
    EXPECT_GE(file.facts->names, kLinks - kMostAtOnce);
  }
  void expect_only(const Paths& entries) {
    finish_work();
    EXPECT_EQ(order(), entries);
    EXPECT_FALSE(has(name(0)) || has(name(kLinks - 1)));
    expect_sums_to_be_true();
  }
};

TEST_F(ManyLinks, FileIsGoneAtOnceAndEachStepRemovesOneName) {
  open({});
  const NodeRef file = put_linked("home");
  evict(*file);
  expect_names_to_be_left(*file);
  EXPECT_EQ(total(), (policy::Usage{.inodes = 1}));
  while (file->has_name()) {
    const int before = file->facts->names;
    ASSERT_TRUE(parts().remover.step());
    ASSERT_EQ(file->facts->names, before - 1);
  }
  EXPECT_FALSE(file->has_contents);
  expect_only({});
}

TEST_F(ManyLinks, NoNameOutlivesACrashInTheMiddle) {
  open({});
  const NodeRef file = put_linked("home");
  evict(*file);
  expect_names_to_be_left(*file);
  crash_and_reopen();
  expect_only({});
}

TEST_F(ManyLinks, NameThatIsLeftCannotBeOpenedAndCanBeTaken) {
  open({});
  const NodeRef file = put_linked("home");
  evict(*file);
  std::vector<int> errors;
  cache->open(file->number, O_RDONLY, caller,
              [&](const Result<Opened>& got) { errors.push_back(test::code_of(got)); }, {});
  cache->make({node("d").number, "100"}, {.mode = S_IFREG}, caller,
              [&](const Result<NodeInfo>& got) { errors.push_back(test::code_of(got)); });
  EXPECT_EQ(errors, std::vector({ESTALE, 0}));
  expect_only({"d/100"});
}

TEST_F(ManyLinks, CloseWaitsForTheLastNameAlsoBehindABacklog) {
  open({.max_size = 5});
  const NodeRef file = put_linked("home");
  const Result<Opened> writer = open_file("new", O_WRONLY | O_CREAT);
  ASSERT_TRUE(writer && append(*writer, 1));
  parts().free_disk(0);

  std::optional<int> names_at_close;
  cache->flush(writer->handle, caller,
               [&](const Result<>&) { names_at_close = file->facts->names; });
  expect_names_to_be_left(*file);
  run_until([&] { return names_at_close.has_value(); });
  EXPECT_EQ(names_at_close, 0);
}

TEST_F(ManyLinks, FileOfAnEvictedGroupLosesItsNamesInSlicesToo) {
  open({}, "group g");
  const NodeRef file = put_linked("g/home");
  evict(node("g"));
  parts().remover.hurry(*file);
  expect_names_to_be_left(*file);
  expect_only({});
}

TEST_F(ManyLinks, FileMovesAtOnceToAPinnedFolderAndLosesOnlyItsHome) {
  open({});
  const NodeRef file = put_linked("home");
  ASSERT_TRUE(link("home", "pinned/x"));
  parts().grouper.set_pin(node("pinned"), true);
  evict(*file);
  EXPECT_EQ(path_of(*file), "pinned/x");
  finish_work();
  EXPECT_TRUE(!has("home") && hit("pinned/x"));
  EXPECT_EQ(file->facts->names, kLinks + 1);
  expect_sums_to_be_true();
}

TEST_F(ManyLinks, DamagedFileTakesAlongTheGroupAroundItsLastName) {
  open({}, "group g/*");
  const NodeRef file = put_linked("g/a/home");
  ASSERT_TRUE(link("g/a/home", "g/b/x") && put("g/b/y", 1) && put("other", 1));
  parts().evictor.lose(*file, Cause::kDamaged);
  expect_names_to_be_left(*file);
  expect_only({"other"});
}

TEST_F(ManyLinks, FolderThatBecomesWholeBeforeItLosesItsNameIsEvicted) {
  open({}, "", policy::DefaultRules::kOn);
  const NodeRef file = put_linked("home");
  ASSERT_TRUE(link("home", "draft/x") && put("draft/y", 1));
  for (const char* folder : {"d", "draft"}) {
    parts().inference.split(node(folder).directory(), FolderKind::kAddedToLater);
  }
  evict(*file);
  ASSERT_TRUE(parts().names.rename({node(""), "draft"}, {node(""), "final"}, {}, caller));
  ASSERT_TRUE(has("final/x") && is_entry(node("final")));
  expect_only({});
}

}  // namespace
}  // namespace lrufs::cache
