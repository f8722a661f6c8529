// A daemon has no standard error, so a sanitizer's report would go unseen. Linking this file makes
// every program that a test starts write its reports to files, and each such file fails the test.

#include <glob.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <span>
#include <string>

#include "tests/support/files.h"

namespace lrufs::test {
namespace {

class SanitizerReports : public testing::EmptyTestEventListener {
 public:
  void OnTestProgramStart(const testing::UnitTest& /*tests*/) override {
    prefix_ = std::filesystem::temp_directory_path() / "lrufs-report-";
    prefix_ += std::to_string(::getpid());
    for (const char* variable : {"ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"}) {
      const char* given = std::getenv(variable);
      const std::string options = given != nullptr ? std::string(given) + ":" : "";
      ::setenv(variable, (options + "log_path='" + prefix_ + "'").c_str(), /*replace=*/1);
    }
  }

  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    glob_t reports{};
    ::glob((prefix_ + ".*").c_str(), 0, nullptr, &reports);
    for (const char* path : std::span(reports.gl_pathv, reports.gl_pathc)) {
      ADD_FAILURE() << "a sanitizer reported:\n" << get(path).value_or("");
      ::unlink(path);
    }
    ::globfree(&reports);
  }

 private:
  std::string prefix_;
};

[[maybe_unused]] const bool kReportsAreWatched = [] {
  testing::UnitTest::GetInstance()->listeners().Append(new SanitizerReports);
  return true;
}();

}  // namespace
}  // namespace lrufs::test
