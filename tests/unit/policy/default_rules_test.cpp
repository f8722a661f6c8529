// The paths are from listings of the real tools' folders; tests/tools runs the tools themselves.

#include <gtest/gtest.h>

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/unit/policy/path_rules.h"

namespace lrufs::policy {
namespace {

std::string digits(std::size_t count) {
  return std::string(count, 'e');
}

// All that the default rules say of a file, with a group as the name of its directory.
std::string verdict_on(const std::string& path, std::string_view mount_point) {
  PathRules rules("", DefaultRules::kOn, mount_point);
  const FileVerdict file = rules.file(path);
  const std::string group = rules.group(path);
  std::string words;
  if (!group.empty()) words += " group:" + group.substr(group.rfind('/') + 1);
  if (file.stem) words += " stem:" + file.stem->text.substr(0, 8);
  if (file.series) words += " series:" + file.series->key.text;
  if (file.keep) words += " keep";
  if (file.split) words += " split";
  if (file.atomic) words += " atomic";
  if (file.share) words += " share";
  if (file.pointer) words += " pointer";
  if (file.pointee) words += " pointee";
  if (file.tether) words += " tether";
  return words.empty() ? words : words.substr(1);
}

TEST(DefaultRules, KnowEachToolByItsLayoutWhereverTheMountLies) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"jit_f-" + digits(64) + "-cache", "stem:jit_f-ee atomic share"},
      {"jit_f-" + digits(64) + "-atime", "stem:jit_f-ee"},
      {".lockfile", "stem: keep"},
      {"ds.data-00001-of-00003", "stem:ds"},
      {"ds_1.data-00000-of-00001.tempstate123", "stem:ds_1 series:ds"},
      {"ds_1.index.tempstate9", "stem:ds_1 series:ds"},
      {"ds_1.lockfile", "stem:ds_1 series:ds"},
      {"ds_0.lockfile", "stem:ds_0 series:ds split"},
      {"http-v2/a/1/9/5/3/" + digits(56), "split"},
      {"wheels/0a/1b/2c/" + digits(50) + "/pkg-1.0-py3-none-any.whl", "split"},
      {"archive-v0/L6W7/pkg/data", "group:L6W7"},
      {".tmpA1b2C3/pkg/data", "group:.tmpA1b2C3"},
      {"wheels-v6/pypi/pkg/1.0-py3", "stem:1.0-py3 split tether"},
      {"wheels-v6/url/1161/pkg/1.0-py3.rev", "stem:1.0-py3 split tether"},
      {"sdists-v9/index/52f5/pkg/1.0/TQwq/src/setup.py", "group:1.0 tether"},
      {"sdists-v9/.git", "keep tether"},
      {"models--team--m/snapshots/2015/a.bin", "group:models--team--m"},
      {"models--team--m/blobs/0817", "group:models--team--m tether"},
      {"kernels--team--k/refs/main", "group:kernels--team--k"},
      {"src/index.crates.io-1949cf8c6b5b557f/log-0.4.1/.cargo-ok", "group:log-0.4.1"},
      {".global-cache", "stem:.global keep"},
      {"_cacache/index-v5/a2/31/679a", "split pointer"},
      {"_cacache/content-v2/sha512/33/df/4738", "split pointee"},
      {"_npx/3d67/node_modules/p/index.js", "group:3d67"},
      {"cache.db-wal", "stem:cache.db keep"},
      {"5e/0c/" + digits(28) + ".val", "split"},
      {".mypy_cache/3.12/cache.db", ""},
      {".mypy_cache/3.9/cache.db-wal", "stem:cache.db"},
      {"b/9/" + digits(31) + "M", "share"},
      {"b/9/0/" + digits(30) + "R", "share"},
      {"b/9/" + digits(38), "share"},
      {"b/9/0/" + digits(37), "share"},
      {"b/9/0/1/" + digits(36), "share"},
      {"b/9/0/1/b9012345-6789-4abc-8def-0123456789ab", ""},
      {"2/0/" + digits(64), "share"},
      {"preprocessor/1/1/c/" + digits(64), "split"},
      {"2d/" + digits(64) + "-a", "share"},
      {"2d/" + digits(64) + "-d/main", "group:" + digits(64) + "-d"},
      {"golang.org/x/text@v0.3.0/go.mod", "group:text@v0.3.0"},
      {"cas/2d/" + digits(64), "share"},
      {"db/c" + digits(51) + ".main.so", "atomic"},
      {"caches/9.3.1/groovy-dsl/" + digits(32) + "/metadata.bin", "group:" + digits(32)},
      {"caches/9.3.1/kotlin-dsl/scripts/" + digits(32) + "/metadata.bin", "group:" + digits(32)},
      {"caches/9.3.1/transforms/0a1b/results.bin", "group:0a1b"},
      {"caches/transforms-3/0a1b/results.bin", "group:0a1b"},
      {"caches/jars-9/0a1b/cp_init.jar", "group:0a1b"},
      {".gradle/gradle.properties", "keep"},
      {".gradle/init.d/mirror.gradle", "keep"},
      {"repository/charts-index.yaml", "keep"},
      {"repository/helm-manager-0a1b-index.yaml", ""},
      {".m2/settings.xml", "keep"},
      {".m2/settings-security.xml", "keep"},
      {".conan2/profiles/default", "keep"},
  };
  for (const auto& [path, expected] : cases) {
    EXPECT_EQ(verdict_on(path, "/mnt/any name"), expected) << path;
    EXPECT_EQ(verdict_on(".cache/tool/" + path, "/home/user"), expected) << path;
  }
}

// Each has its hash, or the end of it, where the % is.
std::vector<std::pair<std::string, std::size_t>> shared_layouts() {
  return {{"jit_f-%-cache", 64}, {"b/9/%M", 31},  {"b/9/0/%R", 30},  {"b/9/0/1/%M", 29},
          {"b/9/%", 38},         {"b/9/0/%", 37}, {"b/9/0/1/%", 36}, {"notes/a/b/%", 64},
          {"2d/%-a", 64},        {"2d/%-d", 64},  {"ac/2d/%", 64},   {"cas/2d/%", 64}};
}

std::string filled(std::string layout, const std::string& hash) {
  return layout.replace(layout.find('%'), 1, hash);
}

TEST(DefaultRules, ShareOnlyNamesThatAreHashesThroughout) {
  PathRules rules("", DefaultRules::kOn);
  for (const auto& [layout, length] : shared_layouts()) {
    EXPECT_TRUE(rules.file(filled(layout, digits(length))).share) << layout;
    for (std::size_t at = 0; at < length; ++at) {
      for (const char* other : {"w", "-", ".", "E"}) {
        const std::string path = filled(layout, digits(length).replace(at, 1, other));
        EXPECT_FALSE(rules.file(path).share) << path;
      }
    }
  }
  // Before ccache 4.13, only the first four digits are hex.
  EXPECT_TRUE(rules.file("7/3/4d" + std::string(29, 'v') + "M").share);
  EXPECT_FALSE(rules.file("7/3/4" + std::string(30, 'v') + "M").share);
}

TEST(DefaultRules, ShareNothingBeneathADirectoryThatIsNamedLikeAResult) {
  PathRules rules("", DefaultRules::kOn);
  for (const auto& [layout, length] : shared_layouts()) {
    EXPECT_FALSE(rules.file(filled(layout, digits(length)) + "/secret").share) << layout;
  }
}

TEST(DefaultRules, LeaveAUsersShareRuleItsDirectories) {
  PathRules rules("share out/\nshare results\nshare !private/", DefaultRules::kOn);
  EXPECT_TRUE(rules.file("out/a/b").share);
  EXPECT_TRUE(rules.file("results/a").share);
  EXPECT_FALSE(rules.file("private/2/0/" + digits(64)).share);
}

TEST(DefaultRules, SeeTheMountPointsOwnPath) {
  EXPECT_EQ(verdict_on("token", "/home/user/.cache/huggingface"), "keep");
  EXPECT_EQ(verdict_on("token", "/home/user/.cache/other"), "");
  EXPECT_EQ(verdict_on("3d67/package.json", "/home/user/.npm/_npx/"), "group:3d67");
}

TEST(DefaultRules, NeverMakeTheRootAGroupOrKeepIt) {
  EXPECT_EQ(verdict_on("a/b", "/home/user/.cache/ms-playwright/chromium"), "");
  EXPECT_EQ(verdict_on("a/b", "/home/user/.cargo/bin/below"), "");
}

TEST(DefaultRules, LeaveLocksTemporaryFilesAndOtherToolsAlone) {
  for (const std::string& path : std::vector<std::string>{
           "b/9/stats", "b/9/" + digits(31) + "R.tmp.AbCdEf", "b/9/" + digits(31) + "R.lock",
           "b/9/" + digits(31) + "0W", "2d/trim.txt", "b/9/" + digits(38) + ".lock",
           "objects/2d/" + digits(38), "tmp/" + digits(64), "blobs/2d/" + digits(64),
           "build-cache/a", "project/src/lib/a/b.rs", "archive/2024/a", "a--b/c",
           "mesa_shader_cache/index", "app/token", "app/yarn.lock"}) {
    EXPECT_EQ(verdict_on(path, "/home/user/.cache"), "") << path;
  }
  EXPECT_EQ(verdict_on("app/token-cache", "/home/user/.cache"), "stem:token");
}

// A `split` or `share` here would part the package, and a `keep` would leave its folder standing.
TEST(DefaultRules, NeitherPartNorKeepWhatPackagesHold) {
  PathRules rules("", DefaultRules::kOn);
  for (const std::string& path :
       std::vector<std::string>{"variables/variables.data-00000-of-00001",
                                "variables/variables.index",
                                "gradle.lockfile",
                                "gradle.properties",
                                "gradle/init.gradle",
                                "conf/settings.xml",
                                "lib/token",
                                "cargo/config.toml",
                                "profiles/default",
                                "share/terminfo/a/ansi",
                                "wheels/pip-26.2-py3-none-any.whl",
                                "http/a/b/c/d/e/index.js",
                                "data/00/01/0.val",
                                "c/0/0/0/0/1",
                                ".git/objects/2d/" + digits(38),
                                ".git/lfs/objects/2d/3e/" + digits(64),
                                ".svn/pristine/2d/" + digits(40) + ".svn-base",
                                "blobs/sha256/" + digits(64),
                                "h/" + digits(32) + ".txt",
                                "o/" + digits(32) + "/main.o",
                                "node_modules/index-v5/a.js",
                                "modules-2/files-2.1/test/lib/1/" + digits(40) + "/lib-1.jar"}) {
    const FileVerdict verdict = rules.file("tool/package/" + path);
    EXPECT_FALSE(verdict.split || verdict.share || verdict.keep) << path;
    EXPECT_EQ(rules.group("tool/package/" + path), "") << path;
  }
}

using Listing = std::set<std::string>;

TEST(DefaultRules, KnowWhatGrowsInPlaceByItsOwnMarker) {
  const PathRules rules("", DefaultRules::kOn);
  const std::vector<std::pair<Listing, std::string>> cases{
      {{".git/", "README"}, ".git"},
      {{".git", "README"}, ".git"},
      {{"HEAD", "config", "objects/", "refs/"}, "HEAD objects/ refs/"},
      {{"bin/", "lib/", "pyvenv.cfg"}, "pyvenv.cfg"},
      {{"node_modules/", "package.json"}, "package.json node_modules/"},
      {{".lock", "README", "db.db", "repo1a2b3c4d/"}, "db.db .lock"},
      {{"b/", "h/", "o/", "p/", "tmp/", "z/"}, "h/ o/ tmp/"},
      {{"A-server.jar", "embedded_tools/", "install_base_key"}, "A-server.jar"},
      {{"DO_NOT_BUILD_HERE", "execroot/", "external/"}, "DO_NOT_BUILD_HERE"},
      {{"config", "config.lock", "default/", "lock", "repo/"}, "config config.lock repo/"},
      {{"lib/", "share/"}, "lib/ share/"},
      {{"lua/", "luarocks/"}, "lua/ luarocks/"},
      {{"DESCRIPTION", "Meta/", "NAMESPACE", "bin/", "lib/"}, "*/DESCRIPTION */Meta/"},
      {{".fingerprint/", "build/", "deps/"}, ".fingerprint/"},
  };
  for (const auto& [names, marker] : cases) {
    EXPECT_EQ(rules.marker(names), "marker " + marker + " (default)");
  }
}

TEST(DefaultRules, FindNoMarkerInACollection) {
  const PathRules rules("", DefaultRules::kOn);
  for (const Listing& names :
       std::vector<Listing>{{"0/", "a/", "f/", "lock/", "tmp/", "ccache.conf"},  // ccache
                            {"a/", "g/", "h/", "o/", "p/", "z/"},  // sharded by letter
                            {"content-v2/", "index-v5/", "tmp/"},  // npm
                            {".lock", "CACHEDIR.TAG", "archive-v0/", "sdists-v9/"},  // uv
                            {".package-cache", "bin/", "git/", "registry/"},         // cargo
                            {"blobs/", "refs/", "snapshots/"},                       // Hugging Face
                            {"ac/", "cas/", "tmp/"},                        // Bazel's disk cache
                            {"cache/", "install/", digits(32) + "/"},       // Bazel's root
                            {"caches/", "daemon/", "native/", "wrapper/"},  // Gradle
                            {"bin/", "envs/", "pkgs/"},                     // micromamba
                            {"0a/", "cache.db", "cache.db-wal"},            // diskcache
                            {"bin/", "include/", "share/", "state/"}}) {    // ~/.local
    EXPECT_EQ(rules.marker(names), "") << *names.begin();
  }
}

}  // namespace
}  // namespace lrufs::policy
