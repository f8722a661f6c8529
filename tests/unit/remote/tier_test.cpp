#include "store/remote/tier.h"

#include <gmock/gmock.h>

#include <atomic>
#include <functional>
#include <future>

#include "tests/support/waiting.h"
#include "tests/unit/remote/mock_server.h"
#include "tests/unit/remote/seaweed.h"
#include "tests/unit/remote/tier_calls.h"

namespace lrufs::remote {
namespace {

using namespace std::chrono_literals;
using namespace test;
using testing::HasSubstr;
using testing::Not;
using Kind = Answer::Kind;

// Nothing times out or expires unless a test wants it to.
constexpr Tuning kUnhurried{.lookup = 30s, .listings_last = 1h, .first_pause = 1h};

// A tier whose server is scripted. Its probes, which ask for one key of the top folder, succeed
// unless the server is marked down or frozen.
class MockTier : public testing::Test {
 protected:
  Tier& start(const MockServer::Handler& handler, Tuning tuning = kUnhurried) {
    server_.emplace([this, handler](const Seen& request) {
      if (frozen_) server_->hold();
      if (down_) return Reply{503};
      return request.target.ends_with("max-keys=1&prefix=v1%2F") ? listing_reply({})
                                                                 : handler(request);
    });
    tier_.emplace(settings_for(server_->url(), "s3://cache"), tuning);
    await_first_answer(*tier_);
    return *tier_;
  }
  // Answers as an empty bucket does, once the test releases the server.
  Reply held(const Seen& request) {
    server_->hold();
    return request.is_listing() ? listing_reply({}) : Reply{request.is_upload() ? 200 : 404};
  }
  Tier& start_held(Tuning tuning = kUnhurried) {
    return start([this](const Seen& request) { return held(request); }, tuning);
  }
  std::size_t requests() const { return server_->seen().size() - 1; }

  std::atomic<bool> down_ = false;
  std::atomic<bool> frozen_ = false;
  std::optional<MockServer> server_;
  std::optional<Tier> tier_;
};

using RealTier = SeaweedTest;

TEST_F(RealTier, FindsWhatAnotherUploaded) {
  Tier writer(settings(), kUnhurried);
  upload_to(writer, "a/b é/file", "value");
  finish(writer);
  EXPECT_EQ(writer.status().uploads.done, 1);

  Tier reader(settings("reader"), kUnhurried);
  EXPECT_EQ(look_up(reader, "a"), Kind::kDirectory);
  EXPECT_EQ(look_up(reader, "a/b é", Sought::kDirectory), Kind::kDirectory);
  EXPECT_EQ(look_up(reader, "a/b é/file"), Kind::kFile);
  EXPECT_EQ(look_up(reader, "a/b é/file", Sought::kDirectory), Kind::kMiss);
  EXPECT_EQ(look_up(reader, "a/b é/fil"), Kind::kMiss);
  EXPECT_EQ(download_from(reader, "a/b é/file", 5), "value");
  EXPECT_EQ(reader.status().errors, 0);
  EXPECT_EQ(reader.status().warning, "");
}

TEST_F(RealTier, SeesALaterUploadOnceItsListingIsOld) {
  Tier reader(settings(), {.lookup = 30s, .listings_last = 100ms});
  EXPECT_EQ(look_up(reader, "a/file"), Kind::kMiss);
  ASSERT_TRUE(write_value(bucket(), "a/file", "value"));
  EXPECT_TRUE(eventually([&] { return look_up(reader, "a/file") == Kind::kFile; }));
}

TEST_F(RealTier, WarnsOfWrongKeysWithoutShowingThem) {
  Tier tier(settings("stranger"), kUnhurried);
  await_first_answer(tier);
  EXPECT_THAT(tier.status().warning, HasSubstr("refuses the credentials"));
  EXPECT_THAT(tier.status().warning, Not(HasSubstr("stranger")));
  EXPECT_EQ(look_up(tier, "a"), Kind::kError);
}

TEST_F(RealTier, GoesOnReadingWhenUploadsAreDenied) {
  ASSERT_TRUE(write_value(bucket(), "old", "value"));
  Tier tier(settings("reader"), kUnhurried);
  upload_to(tier, "new", "value");
  finish(tier);
  EXPECT_THAT(tier.status().warning, HasSubstr("--remote-read-only"));
  EXPECT_EQ(tier.status().errors, 1);
  EXPECT_EQ(look_up(tier, "old"), Kind::kFile);
}

TEST_F(MockTier, ManyAbsentNamesCostOneListing) {
  Tier& tier = start_held();
  std::vector<std::future<Answer>> answers(100);
  for (std::size_t i = 0; i < answers.size(); ++i) {
    answers[i] = start_lookup(tier, "tmp/" + std::to_string(i), Sought::kDirectory);
  }
  server_->release();
  for (auto& answer : answers) EXPECT_EQ(answer.get().kind, Kind::kMiss);
  EXPECT_EQ(tier.recall("other/file", Sought::kFileOrDirectory).value().kind, Kind::kMiss);
  EXPECT_EQ(requests(), 1);
}

TEST_F(MockTier, FindsAFolderOnALaterPage) {
  Tier& tier = start([](const Seen& request) {
    if (request.mentions("prefix=v1%2Fz%2F")) return listing_reply({"v1/z/file"});
    return request.mentions("continuation-token=a%2Bb") ? listing_reply({"v1/z/"})
                                                        : listing_reply({}, "a+b");
  });
  EXPECT_EQ(look_up(tier, "z", Sought::kDirectory), Kind::kDirectory);
}

TEST_F(MockTier, StopsPagingThroughAnEndlessFolder) {
  std::atomic<int> listed = 0;
  Tier& tier = start([&](const Seen& request) {
    if (request.mentions("prefix=v1%2Fz%2F")) return listing_reply({"v1/z/file"});
    if (request.mentions("prefix=v1%2Fy%2F")) return listing_reply({});
    std::vector<std::string> keys(1000);
    for (std::string& key : keys) key = "v1/" + std::to_string(++listed);
    return listing_reply(keys, "more");
  });
  EXPECT_EQ(look_up(tier, "z", Sought::kDirectory), Kind::kDirectory);
  EXPECT_EQ(look_up(tier, "y", Sought::kDirectory), Kind::kMiss);
  EXPECT_LE(listed, 2000);
}

TEST_F(MockTier, WithoutTheRightToListA403IsAMiss) {
  Tier& tier = start([](const Seen& request) {
    return request.mentions("present") ? Reply{200, std::string(50, 'x')}
                                       : error_reply(403, "AccessDenied");
  });
  EXPECT_EQ(look_up(tier, "absent"), Kind::kMiss);
  EXPECT_EQ(look_up(tier, "a/absent"), Kind::kMiss);
  EXPECT_EQ(look_up(tier, "a/present"), Kind::kFile);
  EXPECT_THAT(tier.status().warning, HasSubstr("cannot list"));
  EXPECT_EQ(tier.status().errors, 1);
}

TEST_F(MockTier, A403ForAListedObjectIsAnError) {
  Tier& tier = start([](const Seen& request) {
    return request.is_listing() ? listing_reply({"v1/file"}) : Reply{403};
  });
  EXPECT_EQ(look_up(tier, "file"), Kind::kError);
  EXPECT_THAT(tier.status().warning, HasSubstr("cannot download"));
}

TEST_F(MockTier, ARunOfFailuresIsAnOutageAndItsCauseIsNamed) {
  Tier& tier = start([](const Seen& request) {
    return request.mentions("fine") ? Reply{200, std::string(50, 'x')}
                                    : error_reply(400, "ExpiredToken");
  });
  for (const char* path : {"a", "b", "fine", "c", "d", "fine", "e", "f", "g"}) {
    EXPECT_EQ(look_up(tier, path), path == std::string("fine") ? Kind::kFile : Kind::kUnanswered)
        << path;
  }
  EXPECT_EQ(look_up(tier, "fine"), Kind::kError);
  EXPECT_THAT(tier.status().warning, HasSubstr("AWS_SESSION_TOKEN"));
}

TEST_F(MockTier, SoIsARunOfFailedDownloads) {
  Tier& tier = start([](const Seen&) { return Reply{503}; });
  for (const char* path : {"a", "b", "c"}) EXPECT_EQ(code_of(download_from(tier, path, 1)), EBUSY);
  EXPECT_EQ(code_of(download_from(tier, "d", 1)), EAGAIN);
}

TEST_F(MockTier, AKeyThatHangsCostsOnlyItsOwnMiss) {
  Tier& tier = start(
      [this](const Seen& request) {
        return request.mentions("hangs") ? held(request) : Reply{200, std::string(50, 'x')};
      },
      {.first_pause = 1h});
  EXPECT_EQ(look_up(tier, "hangs"), Kind::kUnanswered);
  EXPECT_TRUE(eventually([&] { return server_->count(&Seen::is_listing) > 1; })) << "no probe";
  EXPECT_EQ(look_up(tier, "other"), Kind::kFile);
  EXPECT_EQ(tier.status().warning, "");
}

TEST_F(MockTier, AServerThatFailsTheProbeTooIsLeftAlone) {
  Tier& tier = start_held({.first_pause = 1h});
  frozen_ = true;
  EXPECT_EQ(look_up(tier, "a"), Kind::kUnanswered);
  ASSERT_TRUE(eventually([&] { return !tier.status().warning.empty(); }));
  const auto first_tries = [&] { return server_->count(std::not_fn(&Seen::is_repeat)); };
  const auto before = first_tries();
  EXPECT_EQ(look_up(tier, "b"), Kind::kError);
  EXPECT_FALSE(download_from(tier, "c", 1));
  EXPECT_EQ(first_tries(), before);
  EXPECT_THAT(tier.status().warning, HasSubstr("too slowly"));
}

TEST_F(MockTier, AnUploadWhosePartsAreLostBeginsAgain) {
  std::atomic<bool> has_lost = false;
  Tier& tier = start([&](const Seen& request) {
    if (request.is_upload()) return Reply{200, "", {{"etag", "tag"}}};
    if (request.mentions("uploads=")) {
      return Reply{
          200,
          "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>"};
    }
    return has_lost.exchange(true) ? Reply{200, "<CompleteMultipartUploadResult/>"}
                                   : error_reply(404, "NoSuchUpload");
  });
  upload_to(tier, "a", std::string((8 << 20) + 1, 'v'));
  finish(tier);
  EXPECT_EQ(tier.status().uploads.done, 1);
}

TEST_F(MockTier, ADownloadThatHadLittleTimeLeftDoesNotBlameTheServer) {
  Tier& tier = start_held();
  EXPECT_EQ(code_of(download_from(tier, "a", 1, Clock::now() + 10ms)), ETIMEDOUT);
  EXPECT_EQ(tier.status().warning, "");
}

TEST_F(MockTier, SlowAnswersInARowAreAnOutage) {
  Tier& tier = start([](const Seen&) { return Reply{200, std::string(50, 'x')}; },
                     {.lookup = 30s, .first_pause = 1h, .slow_lookup = 0s});
  for (int i = 0; i < 3; ++i) EXPECT_EQ(look_up(tier, "a"), Kind::kFile);
  EXPECT_EQ(look_up(tier, "a"), Kind::kError);
}

TEST_F(MockTier, AFullServerIsStillRead) {
  Tier& tier = start([](const Seen& request) {
    return Reply{request.is_upload() ? 507 : 200, std::string(50, 'x')};
  });
  upload_to(tier, "a", "value");
  ASSERT_TRUE(eventually([&] { return tier.status().errors == 1; }));
  EXPECT_EQ(look_up(tier, "b"), Kind::kFile);
}

TEST_F(MockTier, ANameTooLongToUploadIsCounted) {
  Tier& tier = start_held();
  upload_to(tier, std::string(100, '%'), "value");
  EXPECT_EQ(tier.status().uploads.dropped, 1);
}

TEST_F(MockTier, UploadsWaitOutAnOutage) {
  down_ = true;
  Tier& tier = start([](const Seen&) { return Reply{}; }, {.lookup = 30s, .first_pause = 10ms});
  upload_to(tier, "a", "value");
  EXPECT_EQ(tier.status().uploads.queued, 1);
  EXPECT_THAT(tier.status().warning, HasSubstr("busy"));
  down_ = false;
  EXPECT_TRUE(eventually([&] { return tier.status().uploads.done == 1; }));
  EXPECT_EQ(tier.status().warning, "");
}

TEST_F(MockTier, FinishingGivesADownServerOneMoreChance) {
  for (const bool stays_down : {false, true}) {
    down_ = true;
    Tier& tier = start([](const Seen&) { return Reply{}; });
    upload_to(tier, "a", "value");
    down_ = stays_down;
    finish(tier);
    EXPECT_EQ(tier.status().uploads.done, stays_down ? 0 : 1);
    EXPECT_EQ(tier.status().uploads.dropped, stays_down ? 1 : 0);
    tier_.reset();
  }
}

TEST_F(MockTier, FinishingGivesUpOnAFrozenServer) {
  Tier& tier = start_held({.first_pause = 1h, .last_silence = 50ms});
  frozen_ = true;
  upload_to(tier, "a", "value");
  finish(tier);
  EXPECT_EQ(tier.status().uploads.dropped, 1);
  EXPECT_EQ(tier.status().errors, 0) << "the upload was left to time out";
}

TEST_F(MockTier, FinishingWaitsForASilentUploadWhileTheServerAnswers) {
  Tier& tier = start_held({.lookup = 30s, .last_silence = 0s});
  upload_to(tier, "a", "value");
  auto finishing = std::async(std::launch::async, [&] { finish(tier); });
  EXPECT_TRUE(eventually([&] { return server_->count(&Seen::is_listing) > 2; }));
  server_->release();
  finishing.get();
  EXPECT_EQ(tier.status().uploads.done, 1);
}

TEST_F(MockTier, AFullQueueDropsUploads) {
  Tier& tier = start_held({.lookup = 30s, .most_queued_uploads = 20});
  for (int i = 0; i < 50; ++i) upload_to(tier, std::to_string(i), "value");
  EXPECT_EQ(tier.status().uploads.dropped, 30);
  server_->release();
  finish(tier);
  EXPECT_EQ(server_->count(&Seen::is_upload), 20);
}

TEST_F(MockTier, TheNewestValueOfAPathLandsLast) {
  Tier& tier = start_held();
  upload_to(tier, "a", "1");
  ASSERT_TRUE(eventually([&] { return requests() == 1; }));
  upload_to(tier, "a", "2");
  upload_to(tier, "a", "3");
  server_->release();
  finish(tier);
  EXPECT_EQ(requests(), 2);
  EXPECT_EQ(server_->seen().back().body.front(), '3');
}

TEST_F(MockTier, EndingAnswersAllThatIsOwed) {
  Tier& tier = start_held();
  auto answer = start_lookup(tier, "a", Sought::kFileOrDirectory);
  upload_to(tier, "b", "value");
  ASSERT_TRUE(eventually([&] { return requests() == 2; }));
  tier_.reset();
  EXPECT_EQ(answer.get().kind, Kind::kError);
}

}  // namespace
}  // namespace lrufs::remote
