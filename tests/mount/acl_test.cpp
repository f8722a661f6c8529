// POSIX ACLs, which need --xattr. Each script must print on the cache what it prints on a disk.

#include <gmock/gmock.h>
#include <unistd.h>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

constexpr const char* kAclPrelude = R"sh(
  umask 022
  as() { setpriv --reuid "$1" --regid "$1" --groups 65530 sh -c "$2" 2>/dev/null; echo "$* $?"; }
  show() { find . -mindepth 1 ! -type l | sort | xargs getfacl -n; }
)sh";

class Acls : public testing::Test {
 protected:
  void SetUp() override {
    if (::geteuid() != 0) GTEST_SKIP() << "only root can become other users";
    if (!shell("chmod 755 . && setfacl -m u:1:r . && setfacl -b .", {disk_.path()}).ok()) {
      GTEST_SKIP() << "needs setfacl, and a disk that has ACLs";
    }
    cache_.mount(flags_);
    ASSERT_TRUE(cache_.shell("chmod 755 .").ok());
  }

  std::string expect_as_on_disk(const std::string& script) const {
    const Outcome expected = shell(kAclPrelude + script, {disk_.path()});
    const Outcome found = cache_.shell(kAclPrelude + script);
    EXPECT_EQ(found.out + found.err, expected.out + expected.err) << script;
    return found.out;
  }

  Args flags_{"--xattr", "-o", "allow_other"};
  Scratch disk_;
  Mount cache_ = Mount::prepare();
};

TEST_F(Acls, AreInheritedInPlaceOfTheUmaskAlsoAfterAReloadAndARemount) {
  expect_as_on_disk(R"(
    install -d -g 65530 -m 2775 plain named; mkdir none
    setfacl -d -m g::rwx plain; setfacl -d -m g:65530:rwx,u:7:r,o::- named; setfacl -m u:7:rx .
    setfattr -n user.a -v 1 named)");
  const std::string use = R"(
    for at in plain named none; do for user in 65531 65532; do
      as $user "cd $at; mkdir -p locks && echo 1 >>locks/a && mkfifo f$user && ln -s a l$user"
    done; done
    mkdir -p none/d; : >none/f; show; getfacl -n .; getfattr -d named)";
  EXPECT_THAT(expect_as_on_disk(use), testing::HasSubstr("ln -s a l65532 0"));
  ASSERT_TRUE(cache_.command("reload").ok());
  cache_.adopt();
  expect_as_on_disk("rm -r named/*; " + use);
  cache_.remount(flags_);
  expect_as_on_disk("show; rm -r plain/*; " + use);
}

TEST_F(Acls, FollowTheModeAndSetIt) {
  expect_as_on_disk(R"(
    echo 1 >f; mkdir d; : >s; chown 65531:9 s; chmod 2755 s
    for at in f d; do
      setfacl -m u:65531:-,u:65532:rw $at; show; as 65531 "test -r $at"; as 65532 "test -w $at"
      chmod 740 $at; show; as 65532 "test -w $at"
      setfacl --set u::rw,g::-,o::r $at; stat -c %a $at; getfattr -m - $at
      setfacl -m g:1:r $at; setfacl -b $at; setfacl -k $at; show
    done
    setfacl -m u:1:r s; stat -c %a s; as 65531 "setfacl -m u:2:r s"; stat -c %a s)");
}

TEST_F(Acls, LeaveTheStatusFilesReadableAndComeAlongInAnImport) {
  EXPECT_THAT(cache_.shell(kAclPrelude + std::string("as 65531 'cat .lrufs/stats'")).out,
              testing::HasSubstr("Entries"));
  ASSERT_TRUE(shell("mkdir d; : >d/old; mkfifo p; setfacl -m u:1:rw p; setfacl -m d:u:2:rwx d;"
                    ": >d/new",
                    {disk_.path()})
                  .ok());
  ASSERT_TRUE(run_lrufs({"import", disk_.path(), cache_.root()}).ok());
  EXPECT_THAT(expect_as_on_disk("show"), testing::HasSubstr("default:user:2:rwx"));
}

}  // namespace
}  // namespace lrufs::test
