#include "policy/roles.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <set>
#include <string>
#include <utility>

namespace lrufs::policy {
namespace {

// Classifies paths in a tree that has the given files, and the folders that lead to them.
class TreeRoles {
 public:
  explicit TreeRoles(std::string_view user_rules, std::set<std::string> files = {})
      : rules_(Rules::compile(user_rules, DefaultRules::kOn, "/mnt").value()),
        files_(std::move(files)) {}

  [[nodiscard]] FolderRuling folder(const std::filesystem::path& path) const {
    if (path.empty()) return {{}, root_role(rules_)};
    return classify_folder(rules_, folder(path.parent_path()).role, path.filename().native(),
                           [&](std::string_view name) { return type_of(path / name); });
  }

  [[nodiscard]] FileRole file(const std::filesystem::path& path) const {
    const std::filesystem::path parent = path.parent_path();
    return classify_file(rules_, folder(parent).role, path.filename().native(),
                         [&](std::string_view name) { return type_of(parent / name); });
  }

 private:
  [[nodiscard]] NameType type_of(const std::string& path) const {
    if (files_.contains(path)) return NameType::kFile;
    const auto next = files_.lower_bound(path + '/');
    return next != files_.end() && next->starts_with(path + '/') ? NameType::kDirectory
                                                                 : NameType::kAbsent;
  }

  Rules rules_;
  std::set<std::string> files_;
};

TEST(Roles, AGroupIsAValueUnlessItIsADraftOrInsideAnother) {
  const TreeRoles tree("");
  EXPECT_TRUE(tree.folder("hub/models--a--b").role.is_value);
  const FolderRole draft = tree.folder("uv/.tmpAbC123").role;
  EXPECT_TRUE(draft.is_group && !draft.is_value);
  const FolderRole inner = tree.folder("models--a--b/models--c--d").role;
  EXPECT_TRUE(inner.in_group && !inner.is_group && !inner.is_value);
}

TEST(Roles, AUsersGroupPartsTheFoldersAboveAndADefaultOneDoesNot) {
  const TreeRoles tree("group pkgs/*/");
  EXPECT_TRUE(tree.folder("pkgs/a").parts);
  EXPECT_TRUE(tree.folder("pkgs/a/lib").role.in_users_group);
  EXPECT_FALSE(tree.folder("app/models--a--b").parts);
}

TEST(Roles, OnlyAUsersSplitPartsAFolderWithAMarker) {
  const TreeRoles tree("split flat/\nquota team/=1M");
  EXPECT_TRUE(tree.folder("flat").role.parts_marked);
  EXPECT_TRUE(tree.file("flat/a").parts_marked);
  for (const char* path : {"index-v5/0a", "team"}) {
    const FolderRuling ruling = tree.folder(path);
    EXPECT_TRUE(ruling.parts && !ruling.role.parts_marked) << path;
  }
}

TEST(Roles, AMarkerCountsOnlyWhereNoRuleDecides) {
  const TreeRoles tree("split s/\ngroup g/\nkeep k/",
                       {"a/.git", "s/.git", "g/.git", "k/.git", "f/.hg", "sdists-v9/.git"});
  EXPECT_TRUE(tree.folder("a").marker);
  const FolderRole inner = tree.folder("a/src").role;
  EXPECT_TRUE(inner.in_marked && !inner.has_marker);
  for (const char* path : {"s", "g", "k", "f", "sdists-v9"}) {
    EXPECT_FALSE(tree.folder(path).role.has_marker) << path;
  }
}

TEST(Roles, AMarkerOfSubfoldersMarksTheParentWhateverElseMatches) {
  const TreeRoles tree("marker */info */code/",
                       {"a/.git", "a/info", "a/code/x", "b/.git", "b/info"});
  EXPECT_TRUE(tree.folder("a").role.marks_parent);
  EXPECT_FALSE(tree.folder("b").role.marks_parent);
}

TEST(Roles, DefaultKeepRulesDoNotReachIntoACloneButDoIntoAToolsHome) {
  const TreeRoles tree("keep *.mine", {"clone/.git/HEAD", ".conan2/cache.sqlite3"});
  EXPECT_TRUE(tree.file("home/.cargo/config.toml").keep);
  EXPECT_FALSE(tree.file("clone/.cargo/config.toml").keep);
  EXPECT_FALSE(tree.folder("clone/.cargo/bin").role.kept);
  EXPECT_TRUE(tree.file("clone/a.mine").keep);
  EXPECT_TRUE(tree.file(".conan2/global.conf").keep);
}

TEST(Roles, ATagIsKeptAsATagOnlyByTheDefaultRule) {
  EXPECT_TRUE(TreeRoles("").file("a/CACHEDIR.TAG").is_tag);
  EXPECT_FALSE(TreeRoles("keep CACHEDIR.TAG").file("a/CACHEDIR.TAG").is_tag);
}

TEST(Roles, AUsersCompanionsPartTheirFolderAndTheDefaultOnesDoNot) {
  const TreeRoles tree("stem *.a *.b\nsidecar *.sum");
  EXPECT_TRUE(tree.file("d/k.a").parts);
  EXPECT_TRUE(tree.file("d/k.sum").parts);
  EXPECT_FALSE(tree.file("d/variables.index").parts);
  EXPECT_FALSE(tree.file("d/db-wal").parts);
}

TEST(Roles, ADefaultShareTellsAFlatCacheAndAUsersDoesNot) {
  const TreeRoles tree("share *.out");
  const FileRole result = tree.file("2/0/" + std::string(64, 'e'));
  EXPECT_TRUE(result.parts && result.of_known_tool && !result.parts_marked);
  EXPECT_FALSE(tree.file("d/a.out").parts);
}

TEST(Roles, AStemJoinsItsSeriesOnlyBesideItsMarker) {
  const TreeRoles tree("stem *.data *.lock\nseries *.lock", {"run_0.lock"});
  EXPECT_EQ(tree.file("run_0.data").stem.value().text, "run");
  EXPECT_EQ(tree.file("run_1.data").stem.value().text, "run_1");
  EXPECT_EQ(tree.file("run_1.lock").stem.value().text, "run");
  EXPECT_TRUE(tree.file("run_1.lock").decides_stems);
  EXPECT_FALSE(tree.file("run_0.data").decides_stems);
}

}  // namespace
}  // namespace lrufs::policy
