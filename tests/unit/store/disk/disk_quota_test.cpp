#include "store/disk/disk_quota.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "store/format/format.h"

namespace lrufs::store {
namespace {

using testing::FieldsAre;

constexpr Space kLargeDisk{.capacity = 1000 * kMiB, .free = 500 * kMiB};

// The kernel gives limits in KiB, and the use in bytes.
dqblk quota_in_mib(std::uint64_t soft, std::uint64_t hard, std::uint64_t used) {
  return {
      .dqb_bhardlimit = hard * 1024, .dqb_bsoftlimit = soft * 1024, .dqb_curspace = used * kMiB};
}

TEST(DiskQuota, WithoutALimitLeavesTheWholeDisk) {
  EXPECT_THAT(within_quota(kLargeDisk, quota_in_mib(0, 0, 70)), FieldsAre(1000 * kMiB, 500 * kMiB));
}

TEST(DiskQuota, LeavesWhatIsBelowItsLowerLimit) {
  EXPECT_THAT(within_quota(kLargeDisk, quota_in_mib(0, 100, 70)), FieldsAre(100 * kMiB, 30 * kMiB));
  EXPECT_THAT(within_quota(kLargeDisk, quota_in_mib(80, 100, 70)), FieldsAre(80 * kMiB, 10 * kMiB));
}

TEST(DiskQuota, ThatIsExceededLeavesNothing) {
  EXPECT_THAT(within_quota(kLargeDisk, quota_in_mib(80, 100, 90)), FieldsAre(80 * kMiB, 0));
}

TEST(DiskQuota, NeverLeavesMoreThanTheDiskHas) {
  EXPECT_THAT(within_quota(kLargeDisk, quota_in_mib(0, 2000, 70)),
              FieldsAre(1000 * kMiB, 500 * kMiB));
}

}  // namespace
}  // namespace lrufs::store
