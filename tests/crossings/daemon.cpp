#include "tests/crossings/daemon.h"

#include <poll.h>

#include <map>

#include "fs/util/shared_log.h"
#include "fs/util/slice.h"
#include "tests/crossings/fault.h"

namespace lrufs::crossings {
namespace {

namespace fs = std::filesystem;

template <typename T>
T must(Result<T> result, std::string_view action) {
  if (!result) fault(fmt::format("cannot {}", action), "{}", result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

std::map<fs::path, std::uintmax_t> sizes_in(const fs::path& folder) {
  std::map<fs::path, std::uintmax_t> sizes;
  std::error_code ignored;
  for (const auto& file : fs::recursive_directory_iterator(folder)) {
    sizes[file.path()] = file.file_size(ignored);
  }
  return sizes;
}

// The store only ever appends to files, so a copy during which no size changed is of one moment.
void copy_at_one_moment(const fs::path& folder, const fs::path& copy) {
  for (;;) {
    const auto before = sizes_in(folder);
    std::error_code error;
    fs::remove_all(copy);
    fs::copy(folder, copy, fs::copy_options::recursive, error);
    if (!error && sizes_in(folder) == before) return;
  }
}

}  // namespace

// No run has more than a few hundred names.
class Daemon::Budget {
 public:
  void spend(std::string_view kind) {
    constexpr std::uint64_t kSteps = 50'000;
    if (++turns_ + cache::Slice::steps_taken() - start_ > kSteps) {
      fault(kind, "it took more than {} steps", kSteps);
    }
  }

 private:
  std::uint64_t start_ = cache::Slice::steps_taken();
  std::uint64_t turns_ = 0;
};

Daemon::Daemon(const Setup& setup, const fs::path& scratch) {
  time_.wall = 1'800'000'000 * cache::kSecond;
  time_.steady = 1000 * cache::kSecond;
  time_.steps_per_slice = setup.steps_per_slice;
  cache::test_time = &time_;

  const policy::Limits& limits = setup.limits;
  config_.mount_point = "/cache";
  config_.limits = {limits.max_size, limits.max_entries, limits.max_inodes, limits.max_entry_size,
                    limits.max_age_ms};
  config_.keep_alive = setup.keep_alive;
  config_.processes = processes_;
  if (setup.restarts) fs::remove_all(config_.store.folder.emplace(scratch / "store"));
  choose(setup.rules, setup.lirs);
  start();
}

Daemon::~Daemon() {
  command_ = nullptr;
  has_command_.release();
  commands_.join();
  must(cache_->close(cache::Ending::kStopped), "close the store");
  cache_.reset();
  cache::test_time = nullptr;
}

void Daemon::command(const std::function<void(cache::Admin&)>& work) {
  bool has_ended = false;
  command_ = [&] {
    cache::Admin admin(*cache_);
    work(admin);
  };
  command_end_ = &has_ended;
  has_command_.release();
  run_until(has_ended);
}

void Daemon::serve_commands() {
  for (has_command_.acquire(); command_; has_command_.acquire()) {
    command_();
    set_on_loop(*command_end_);
  }
}

std::vector<cache::EntryInfo> Daemon::entries(InodeNumber top) {
  std::vector<cache::EntryInfo> all;
  Budget budget;
  const cache::Cache::EntrySlices next = cache_->entries(top);
  while (auto slice = next()) {
    budget.spend("a listing never ends");
    std::ranges::move(*slice, std::back_inserter(all));
  }
  return all;
}

cache::Stats Daemon::stats() {
  cache::Stats stats;
  bool has_come = false;
  cache_->stats([&](cache::Stats given) {
    stats = std::move(given);
    has_come = true;
  });
  run_until(has_come);
  return stats;
}

void Daemon::set_on_loop(bool& flag) {
  if (std::this_thread::get_id() == loop_thread_) {
    flag = true;
  } else {
    cache_->loop().post([&flag] { flag = true; });
  }
}

void Daemon::run_until(const bool& flag) {
  cache_->end_iteration();
  for (Budget budget; !flag; budget.spend("a call never ends")) {
    pollfd wake{cache_->loop().wake_fd(), POLLIN, 0};
    if (has_work()) {
      kernel_->take_notices();
      run_loop();
    } else if (::poll(&wake, 1, static_cast<int>(patience().count())) != 0) {
      cache_->loop().woken();
    } else {
      fault("a call is never answered", "the cache is idle");
    }
  }
}

// A timer is due once its time has passed.
void Daemon::run_loop() {
  time_.steady.store(time_.steady + 1, std::memory_order_relaxed);
  cache_->loop().run_ready();
  cache_->end_iteration();
}

bool Daemon::has_work() {
  const auto deadline = cache_->loop().deadline();
  return kernel_->has_notices() || cache_->loop().has_tasks() ||
         (deadline && *deadline <= cache::EventLoop::Clock::now());
}

void Daemon::turn() {
  kernel_->catch_up(*cache_);
  run_loop();
}

void Daemon::settle() {
  for (Budget budget; kernel_->is_behind() || has_work(); turn()) {
    budget.spend("the cache never goes idle");
  }
}

void Daemon::pass_time(std::chrono::nanoseconds time) {
  time_.steady.store(time_.steady + time.count(), std::memory_order_relaxed);
  time_.wall.store(time_.wall + time.count(), std::memory_order_relaxed);
}

void Daemon::step_back(std::chrono::nanoseconds time) {
  time_.wall -= time.count();
  processes_->step_clock(-time.count());
}

void Daemon::unmount() {
  must(cache_->close(cache::Ending::kUnmounted), "close the store");
  cache_.reset();
  inherited_.clear();
}

void Daemon::suspend() {
  inherited_ = must(cache_->suspend(), "suspend");
  kernel_->take_notices();
  cache_.reset();
}

void Daemon::kill() {
  const fs::path& folder = *config_.store.folder;
  const fs::path copy = folder.parent_path() / "copy";
  inherited_ =
      config_.keep_alive ? must(cache::SharedLog::read(cache_->journal()), "read the journal") : "";
  copy_at_one_moment(folder, copy);
  cache_.reset();
  kernel_->lose_notices();
  fs::remove_all(folder);
  fs::rename(copy, folder);
}

void Daemon::choose(Themes rules, bool lirs) {
  using policy::DefaultRules;
  config_.rules = {policy::normalize_rules(user_rules(rules), "the test").value(),
                   (rules & kDefaults) != 0 ? DefaultRules::kOn : DefaultRules::kOff};
  config_.policy = lirs ? policy::Policy::kLirs : policy::Policy::kLru;
}

// The store is to remember the settings.
void Daemon::start() {
  processes_->forget_daemon();
  if (inherited_.empty()) {
    auto on_pages = std::move(kernel_->on_pages);
    kernel_ = std::make_unique<FakeKernel>();
    kernel_->on_pages = std::move(on_pages);
  }
  const cache::NodeIds::Renewals former = std::exchange(kernel_->ids().renewals(), {});
  cache_ = must(cache::Cache::open(config_, *kernel_, {inherited_}), "open the store");
  cache_->start();
  for (const auto& [number, count] : kernel_->ids().renewals()) {
    if (!former.contains(number) || former.at(number) != count) kernel_->renew(number);
  }
  config_.limits = {};
  config_.rules.reset();
  config_.policy.reset();
}

}  // namespace lrufs::crossings
