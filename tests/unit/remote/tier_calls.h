#pragma once

#include <gtest/gtest.h>

#include <future>
#include <memory>
#include <string>

#include "store/remote/tier.h"
#include "tests/support/waiting.h"
#include "tests/unit/remote/values.h"

// The tier's calls, in a form that waits for their outcome.
namespace lrufs::remote {

inline std::future<Answer> start_lookup(Tier& tier, const std::string& path, Sought sought) {
  const auto answer = std::make_shared<std::promise<Answer>>();
  tier.lookup(path, sought, [answer](Answer found) { answer->set_value(found); });
  return answer->get_future();
}

inline Answer::Kind look_up(Tier& tier, const std::string& path,
                            Sought sought = Sought::kFileOrDirectory) {
  return start_lookup(tier, path, sought).get().kind;
}

inline Result<std::string> download_from(Tier& tier, const std::string& path, std::uint64_t size,
                                         Clock::time_point begin_by = Clock::time_point::max()) {
  std::string value;
  const auto done = std::make_shared<std::promise<Result<>>>();
  tier.download(
      path, {size, test::sink_into(value), begin_by},
      [done](const Result<FileInfo>& end) { done->set_value(end.map([](const FileInfo&) {})); });
  return done->get_future().get().map([&] { return value; });
}

inline void upload_to(Tier& tier, const std::string& path, const std::string& value) {
  tier.upload(path, {{value.size()}, test::source_of(value)});
}

inline void await_first_answer(const Tier& tier) {
  EXPECT_TRUE(tier.await_first_answer(Clock::now() + test::kPatience));
}

inline void finish(Tier& tier) {
  tier.finish_uploads(Clock::now() + test::kPatience);
}

}  // namespace lrufs::remote
