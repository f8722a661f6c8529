#include "store/remote/health.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "store/remote/bucket.h"
#include "store/remote/workers.h"

namespace lrufs::remote {
namespace {

// In first pauses: the longest pause, and the calm after which they start short again.
constexpr int kLongestPause = 8;
constexpr int kCalm = 20;

constexpr int kSlowLookupsInOutage = 3;

std::string denial(Action action, const Error& error) {
  constexpr std::array kConsequences{
      "cannot list the bucket, so only files whose directory is already here are found: ",
      "cannot download: ", "cannot upload, which --remote-read-only would not try: "};
  return kConsequences.at(static_cast<std::size_t>(action)) + error.message;
}

}  // namespace

Health::Health(Probe probe, Clock::duration first_pause)
    : probe_(std::move(probe)),
      first_pause_(first_pause),
      watcher_(quiet_thread([this] { watch(); })) {}

Health::~Health() {
  give_up();
  watcher_.join();
}

bool Health::is_up() const {
  const std::scoped_lock lock(mutex_);
  return !outage_;
}

void Health::failed(Action action, std::string_view key, const Error& error) {
  if (error.code == ECANCELED) return;
  const std::scoped_lock lock(mutex_);
  ++errors_;
  std::string& denied = denials_.at(static_cast<std::size_t>(action));
  // A server that is full, or throttles writes, can still be read.
  if (is_outage(error) && (action != Action::kWrite || error.code != EBUSY)) {
    if (!outage_) note_outage(error);
    given_up_ |= on_last_chance_;
    changed_.notify_all();
  } else if (error.code != EACCES) {
    spdlog::warn("shared tier: {}: {}", key, error.message);
  } else if (denied.empty()) {
    denied = denial(action, error);
    spdlog::warn("shared tier: {}", denied);
  }
}

void Health::succeeded(Action action) {
  const std::scoped_lock lock(mutex_);
  denials_.at(static_cast<std::size_t>(action)).clear();
}

// Lookups that overlap count as one: a burst of new connections is slow on any server.
void Health::timed(Clock::time_point start, Clock::duration slow) {
  const auto now = Clock::now();
  const std::scoped_lock lock(mutex_);
  if (outage_ || start < last_slow_end_) return;
  if (now - start < slow) {
    slow_lookups_ = 0;
    return;
  }
  last_slow_end_ = now;
  if (++slow_lookups_ < kSlowLookupsInOutage) return;
  slow_lookups_ = 0;
  ++errors_;
  note_outage({ETIMEDOUT, "the server answers too slowly; check it and the network"});
  changed_.notify_all();
}

void Health::rest() const {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, first_pause_, [this] { return given_up_ || on_last_chance_; });
}

bool Health::await_first_probe(Clock::time_point deadline) const {
  std::unique_lock lock(mutex_);
  return changed_.wait_until(lock, deadline, [this] { return probed_; });
}

bool Health::await_up() const {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return given_up_ || !outage_; });
  return !given_up_;
}

void Health::hurry() {
  const std::scoped_lock lock(mutex_);
  cut_pause();
}

void Health::last_chance() {
  const std::scoped_lock lock(mutex_);
  on_last_chance_ = true;
  cut_pause();
}

void Health::give_up() {
  const std::scoped_lock lock(mutex_);
  given_up_ = true;
  changed_.notify_all();
}

bool Health::has_given_up() const {
  const std::scoped_lock lock(mutex_);
  return given_up_;
}

std::uint64_t Health::errors() const {
  const std::scoped_lock lock(mutex_);
  return errors_;
}

std::string Health::warning() const {
  const std::scoped_lock lock(mutex_);
  if (outage_) return *outage_;
  const auto* denied = std::ranges::find_if_not(denials_, &std::string::empty);
  return denied == denials_.end() ? "" : *denied;
}

void Health::watch() {
  std::unique_lock lock(mutex_);
  while (!given_up_) {
    if (probed_ && !outage_) {
      changed_.wait(lock);
    } else if (probed_ && Clock::now() < probe_at_) {
      changed_.wait_until(lock, probe_at_);
    } else {
      hurried_ = false;
      lock.unlock();
      const Result<> outcome = reach_server();
      lock.lock();
      note_probe(outcome);
    }
  }
}

// A server that denies the probe its listing is up.
Result<> Health::reach_server() {
  Result<> outcome = probe_();
  if (outcome || outcome.error().code != EACCES) return outcome;
  failed(Action::kList, "", outcome.error());
  return {};
}

void Health::cut_pause() {
  hurried_ = true;
  if (outage_) probe_at_ = Clock::now();
  changed_.notify_all();
}

void Health::note_probe(const Result<>& outcome) {
  if (outcome) {
    if (outage_) spdlog::info("shared tier: the server is back");
    outage_.reset();
  } else if (outcome.error().code != ECANCELED) {
    ++errors_;
    note_outage(outcome.error());
    if (hurried_) probe_at_ = Clock::now();
    given_up_ |= on_last_chance_ && !hurried_;
  }
  probed_ = true;
  changed_.notify_all();
}

void Health::note_outage(const Error& error) {
  if (outage_ != error.message) {
    spdlog::warn("shared tier: {}. The local cache goes on without it", error.message);
  }
  outage_ = error.message;
  const auto now = Clock::now();
  if (now - probe_at_ > first_pause_ * kCalm) pause_ = {};
  pause_ = std::clamp(pause_ * 2, first_pause_, first_pause_ * kLongestPause);
  probe_at_ = now + pause_;
}

}  // namespace lrufs::remote
