#include "fs/cache/persist/settings.h"

#include <gtest/gtest.h>

namespace lrufs::cache {
namespace {

TEST(Settings, LimitsAndRulesComeBackAsSaved) {
  const Settings saved{{1, 2, 3, 4, 5}, {"keep x\n", policy::DefaultRules::kOff}};
  const Settings loaded = Settings::decode(saved.encode());
  EXPECT_EQ(loaded.limits, saved.limits);
  EXPECT_EQ(loaded.rules.user_rules, "keep x\n");
  EXPECT_EQ(loaded.rules.defaults, policy::DefaultRules::kOff);
}

TEST(Settings, ThoseOfALaterReleaseAreSavedAgainButTheMarkOfARepairIsNot) {
  const auto saved = Settings::decode({{"later", "1"}, {store::kRecordsLostSetting, "1"}}).encode();
  EXPECT_EQ(saved.at("later"), "1");
  EXPECT_FALSE(saved.contains(store::kRecordsLostSetting));
}

TEST(Settings, LimitThatIsNotANumberFallsBackToItsDefault) {
  EXPECT_EQ(Settings::decode({{"max_size", "?"}}).limits, policy::Limits());
}

}  // namespace
}  // namespace lrufs::cache
