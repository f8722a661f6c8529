#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "store/error.h"
#include "store/remote/bucket.h"
#include "store/remote/finder.h"
#include "store/remote/health.h"
#include "store/remote/uploader.h"
#include "store/remote/workers.h"

namespace lrufs::remote {

struct Tuning {
  Clock::duration lookup = std::chrono::milliseconds(800);  // from the call to the answer
  Clock::duration listings_last = std::chrono::seconds(4);
  Clock::duration first_pause = std::chrono::seconds(3);  // after an outage
  std::size_t most_queued_uploads = 65'536;
  Clock::duration slow_lookup = lookup * 5 / 8;
};

struct Status {
  UploadCounts uploads;
  std::uint64_t errors = 0;
  std::string warning;  // empty while all is well
};

// A bucket, seen as files by their paths. No call waits for the network unless it says so.
// Callbacks, sinks and sources run on the tier's threads, or at once on the caller's.
class Tier {
 public:
  explicit Tier(Settings settings, Tuning tuning = {});
  ~Tier() { stop(); }

  // Breaks off all requests, and returns once each `done` that was owed has been called.
  void stop();

  // The answer to a lookup, if that takes no request.
  std::optional<Answer> recall(const std::string& path, Sought sought);
  // Answers within `Tuning::lookup`.
  void lookup(const std::string& path, Sought sought, const std::function<void(Answer)>& done);

  // The sink's bytes are the verified value only if `done` gets no error. The error is ESTALE if
  // the object is no longer of `size` bytes. A sink that wants no more fails with ECANCELED.
  void download(const std::string& path, std::uint64_t size, Sink sink,
                const std::function<void(Result<>)>& done);

  void upload(const std::string& path, Upload upload);

  // Waits, for at most one lookup's time, until `status` reflects the server's first answer.
  void await_first_answer() const { health_.await_first_probe(); }
  // Waits until the queued uploads are done, the server proves to be down, or the deadline.
  void finish_uploads(Clock::time_point deadline);
  [[nodiscard]] Status status() const;

 private:
  Result<> probe();
  Result<> fetch(const std::string& path, std::uint64_t size, const Sink& sink);

  const Tuning tuning_;
  // Each uses only those above it, which outlive it.
  Bucket bucket_;
  Health health_;
  Finder finder_;
  Uploader uploader_;
  Workers lookups_;
  Workers downloads_;
};

}  // namespace lrufs::remote
