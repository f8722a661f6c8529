#include "store/disk/disk_space.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "store/format/format.h"

namespace lrufs::store {
namespace {

struct Space {
  std::uint64_t capacity;
  std::uint64_t free;
};

Space space_of(const Folder* folder) {
  if (folder == nullptr) {
    struct sysinfo memory{};
    ::sysinfo(&memory);
    return {std::uint64_t{memory.totalram} * memory.mem_unit,
            std::uint64_t{memory.freeram + memory.bufferram} * memory.mem_unit};
  }
  struct statvfs disk{};
  if (::statvfs(folder->path().c_str(), &disk) != 0 || disk.f_blocks == 0) {
    // A file system that tells no size counts as roomy, until a write finds otherwise.
    constexpr std::uint64_t kRoomy = std::uint64_t{1} << 50;
    return {kRoomy, kRoomy};
  }
  return {disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize};
}

}  // namespace

DiskSpace::DiskSpace(const Folder* folder, std::optional<std::uint64_t> min_free,
                     Backpressure& backpressure, Watchdog& watchdog)
    : folder_(folder),
      backpressure_(backpressure),
      watchdog_(watchdog),
      capacity_(space_of(folder).capacity) {
  if (folder_ == nullptr) return;
  min_free_ = min_free.value_or(std::min(capacity_ / 20, 1024 * kMiB));
  known_free_ = space_of(folder_).free;
  std::error_code absent;
  const std::uint64_t size = std::filesystem::file_size(folder_->reserve_path(), absent);
  reserved_ = absent ? 0 : size;
}

std::uint64_t DiskSpace::free_bytes() const {
  return known_free_ = space_of(folder_).free;
}

std::uint64_t DiskSpace::known_free_bytes() const {
  return can_run_short() ? known_free_.load() : free_bytes();
}

std::uint64_t DiskSpace::shortfall(std::uint64_t in_flight) const {
  if (!can_run_short()) return 0;
  const std::uint64_t wanted = std::max(min_free_, in_flight);
  return wanted - std::min(wanted, free_bytes());
}

void DiskSpace::set_reserve(std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  if (folder_ == nullptr || bytes == reserved_) return;
  const Descriptor file{
      ::open(folder_->reserve_path().c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
  if (!file) return;
  const auto size = static_cast<off_t>(bytes);
  if ((bytes > reserved_ ? ::fallocate(file.get(), 0, 0, size) : ::ftruncate(file.get(), size)) ==
      0) {
    reserved_ = bytes;
  }
}

bool DiskSpace::release_reserve(Need need) {
  // In small steps for logs, or a table that is waiting would take what they leave.
  const std::uint64_t step = need == Need::kLog ? 64 * kKiB : kMiB;
  const std::uint64_t reserve = need == Need::kLog ? 0 : kMiB;
  const std::lock_guard lock(mutex_);
  if (reserved_ <= reserve) return false;
  reserved_ -= std::min(step, reserved_ - reserve);
  return ::truncate(folder_->reserve_path().c_str(), static_cast<off_t>(reserved_)) == 0;
}

int DiskSpace::retry(Need need, absl::FunctionRef<int()> attempt) {
  const Watchdog::Work work(watchdog_);
  bool stalled = false;
  int code = attempt();
  for (; code != 0; code = attempt()) {
    if (is_disk_full(code)) {
      if (release_reserve(need)) continue;
      if (need == Need::kRewrite) break;
      if (!std::exchange(stalled, true)) count_stalled(1);
    } else if (!is_transient(code)) {
      break;
    }
    if (!pause_after(code)) break;
  }
  if (stalled) count_stalled(-1);
  return code;
}

void DiskSpace::start_retrying(std::function<void()> stalled) {
  const std::lock_guard lock(mutex_);
  stalled_ = std::move(stalled);
}

void DiskSpace::stop_retrying() {
  start_retrying(nullptr);
}

bool DiskSpace::pause_after(int code) {
  if (is_transient(code)) transient_error_ = code;
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  transient_error_ = 0;
  const std::lock_guard lock(mutex_);
  if (stalled_ && is_disk_full(code)) stalled_();
  return stalled_ != nullptr;
}

void DiskSpace::count_stalled(int change) {
  const std::lock_guard lock(mutex_);
  if (stalled_threads_ == 0 && stalled_) {
    spdlog::warn("the store's disk is full: changes wait in memory until there is room");
  }
  stalled_threads_ += change;
  backpressure_.set(Backpressure::kStalled, stalled_threads_ > 0);
}

}  // namespace lrufs::store
