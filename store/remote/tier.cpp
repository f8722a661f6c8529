#include "store/remote/tier.h"

namespace lrufs::remote {
namespace {

constexpr std::size_t kLookupThreads = 16;
constexpr std::size_t kDownloadThreads = 16;
constexpr std::size_t kMostWaitingRequests = 4096;

// A download that is slower than this is likely to take longer than making the value again.
constexpr std::uint64_t kSlowestDownload = 64 << 10;

}  // namespace

Tier::Tier(Settings settings, Tuning tuning)
    : tuning_(tuning),
      bucket_(std::move(settings)),
      health_([this] { return probe(); }, tuning.first_pause),
      finder_(bucket_, health_, tuning.listings_last),
      uploader_(bucket_, health_, finder_, tuning.most_queued_uploads),
      lookups_(kLookupThreads, kMostWaitingRequests),
      downloads_(kDownloadThreads, kMostWaitingRequests) {}

void Tier::stop() {
  health_.give_up();
  bucket_.cancel();
  downloads_.stop();
  lookups_.stop();
  uploader_.stop();
}

std::optional<Answer> Tier::recall(const std::string& path, Sought sought) {
  if (!has_key(bucket_, path)) return Answer{Answer::Kind::kMiss};
  if (!health_.is_up()) return Answer{Answer::Kind::kError};
  return finder_.recall(path, sought);
}

void Tier::lookup(const std::string& path, Sought sought, const std::function<void(Answer)>& done) {
  // Those ahead in the queue have earlier deadlines, so waiting there cannot outlast this one.
  const auto deadline = Clock::now() + tuning_.lookup;
  const bool queued = lookups_.submit([=, this] {
    if (const auto known = recall(path, sought)) return done(*known);
    const auto start = Clock::now();
    const Answer answer = finder_.find(path, sought, deadline);
    health_.timed(start, tuning_.slow_lookup);
    done(answer);
  });
  if (!queued) done({Answer::Kind::kError});
}

void Tier::download(const std::string& path, std::uint64_t size, Sink sink,
                    const std::function<void(Result<>)>& done) {
  if (!downloads_.submit([=, this, sink = std::move(sink)] { done(fetch(path, size, sink)); })) {
    done(fail(EAGAIN));
  }
}

void Tier::upload(const std::string& path, Upload upload) {
  uploader_.add(path, std::move(upload));
}

void Tier::finish_uploads(Clock::time_point deadline) {
  health_.last_chance();
  uploader_.drain(deadline);
}

Status Tier::status() const {
  return {uploader_.counts(), health_.errors(), health_.warning()};
}

// A listing, because the answer to a HEAD has no body to say what is wrong.
Result<> Tier::probe() {
  return bucket_
      .list({.prefix = std::string(kLayoutFolder), .most = 1},
            {.deadline = Clock::now() + tuning_.lookup})
      .map([](const Page&) {});
}

Result<> Tier::fetch(const std::string& path, std::uint64_t size, const Sink& sink) {
  if (!health_.is_up()) return fail(EAGAIN);
  const Patience patience{
      .answer = tuning_.lookup, .stall = tuning_.lookup * 3, .slowest = kSlowestDownload};
  auto fetched = read_object(bucket_, path, size, sink, patience);
  if (fetched) {
    health_.succeeded(Action::kRead);
  } else if (fetched.error().code != ENOENT && fetched.error().code != ESTALE) {
    health_.failed(Action::kRead, object_key(path), fetched.error());
  }
  return fetched;
}

}  // namespace lrufs::remote
