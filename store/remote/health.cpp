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

constexpr int kRunInOutage = 3;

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
  if (is_outage(error)) {
    latest_ = error;
    if (outage_) return;
    is_in_doubt_ = true;
    changed_.notify_all();
  }
  if (error.code != EACCES) {
    spdlog::warn("remote: {}: {}", key, error.message);
  } else if (denied.empty()) {
    denied = denial(action, error);
    spdlog::warn("remote: {}", denied);
  }
}

void Health::succeeded(Action action) {
  const std::scoped_lock lock(mutex_);
  denials_.at(static_cast<std::size_t>(action)).clear();
}

// Waits that overlap count as one: a burst of new connections is slow on any server.
void Health::waited(Wait wait, Clock::time_point start, Went went) {
  const std::scoped_lock lock(mutex_);
  Run& run = runs_.at(static_cast<std::size_t>(wait));
  if (went == Went::kWell) {
    run.length = 0;
    latest_.reset();
  }
  if (went == Went::kWell || outage_ || start < run.end) return;
  run.end = Clock::now();
  if (++run.length < kRunInOutage) return;
  if (!latest_) ++errors_;
  note_outage(latest_.value_or(too_slow()));
  changed_.notify_all();
}

void Health::rest_until(Clock::time_point time) const {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, time, [this] { return given_up_ || on_last_chance_; });
}

bool Health::await_first_probe(Clock::time_point deadline) const {
  std::unique_lock lock(mutex_);
  return changed_.wait_until(lock, deadline, [this] { return probed_; });
}

bool Health::await_up() const {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return given_up_ || !(outage_ || is_in_doubt_); });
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
    if (probed_ && !outage_ && !is_in_doubt_) {
      changed_.wait(lock);
    } else if (outage_ && Clock::now() < probe_at_) {
      changed_.wait_until(lock, probe_at_);
    } else {
      hurried_ = false;
      const bool began_in_outage = outage_.has_value();
      lock.unlock();
      const Result<> outcome = reach_server();
      lock.lock();
      note_probe(outcome, began_in_outage);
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

// A probe that is older than an outage says nothing of its end.
void Health::note_probe(const Result<>& outcome, bool began_in_outage) {
  if (outcome && began_in_outage) {
    spdlog::info("remote: the server is back");
    outage_.reset();
  } else if (!outcome && outcome.error().code != ECANCELED) {
    ++errors_;
    note_outage(outcome.error());
    if (hurried_) probe_at_ = Clock::now();
    given_up_ |= on_last_chance_ && !hurried_;
  }
  probed_ = true;
  is_in_doubt_ = false;
  changed_.notify_all();
}

void Health::note_outage(const Error& error) {
  if (outage_ != error.message) {
    spdlog::warn("remote: {}. The local cache goes on without it", error.message);
  }
  outage_ = error.message;
  runs_ = {};
  const auto now = Clock::now();
  if (now - probe_at_ > first_pause_ * kCalm) pause_ = {};
  pause_ = std::clamp(pause_ * 2, first_pause_, first_pause_ * kLongestPause);
  probe_at_ = on_last_chance_ ? now : now + pause_;
}

}  // namespace lrufs::remote
