#include "store/remote/uploader.h"

#include <utility>

namespace lrufs::remote {
namespace {

constexpr std::size_t kUploadThreads = 8;
// A value that itself makes the server fail must not keep it shut off for ever.
constexpr int kOutagesPerUpload = 3;

}  // namespace

Uploader::Uploader(Bucket& bucket, Health& health, Finder& finder, std::size_t most_queued)
    : bucket_(bucket),
      health_(health),
      finder_(finder),
      most_queued_(most_queued),
      workers_(kUploadThreads, most_queued) {}

void Uploader::add(const std::string& path, Upload upload) {
  const std::scoped_lock lock(mutex_);
  if (paths_.contains(path) || (paths_.size() < most_queued_ && has_key(bucket_, path) &&
                                workers_.submit([this, path] { send_all(path); }))) {
    paths_[path] = std::move(upload);
  } else {
    ++counts_.dropped;
  }
}

bool Uploader::drain(Clock::time_point deadline) const {
  std::unique_lock lock(mutex_);
  return emptied_.wait_until(lock, deadline, [this] { return paths_.empty(); });
}

std::vector<std::string> Uploader::paths() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> all;
  all.reserve(paths_.size());
  for (const auto& [path, upload] : paths_) all.push_back(path);
  return all;
}

UploadCounts Uploader::counts() const {
  const std::scoped_lock lock(mutex_);
  return {counts_.done, counts_.dropped, paths_.size()};
}

void Uploader::send_all(const std::string& path) {
  std::unique_lock lock(mutex_);
  while (const auto upload = std::exchange(paths_.at(path), std::nullopt)) {
    lock.unlock();
    send(path, *upload);
    lock.lock();
  }
  paths_.erase(path);
  if (paths_.empty()) emptied_.notify_all();
}

bool Uploader::is_superseded(const std::string& path) const {
  const std::scoped_lock lock(mutex_);
  return paths_.at(path).has_value();
}

void Uploader::send(const std::string& path, const Upload& upload) {
  std::optional<Error> withdrawn;
  const Source source = [&](std::uint64_t offset, std::size_t length, std::string& bytes) {
    auto read = upload.source(offset, length, bytes);
    if (read && is_superseded(path)) read = fail(ECANCELED);
    if (!read) withdrawn = read.error();
    return read;
  };
  for (int outages = 0; outages < kOutagesPerUpload && health_.await_up(); ++outages) {
    const auto sent = write_object(bucket_, path, upload.file, source);
    if (sent) {
      health_.succeeded(Action::kWrite);
      finder_.note_upload(path);
      const std::scoped_lock lock(mutex_);
      ++counts_.done;
      return;
    }
    if (withdrawn && withdrawn->code == ECANCELED) return;
    if (withdrawn) break;
    health_.failed(Action::kWrite, object_key(path), sent.error());
    if (!is_outage(sent.error())) break;
    if (sent.error().code == EBUSY) health_.rest();
  }
  const std::scoped_lock lock(mutex_);
  ++counts_.dropped;
}

}  // namespace lrufs::remote
