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

Disk::Disk(const Folder* folder, std::optional<std::uint64_t> min_free, Gate& gate)
    : folder_(folder), gate_(gate), capacity_(space_of(folder).capacity) {
  if (folder_ == nullptr) return;
  min_free_ = min_free.value_or(std::min(capacity_ / 20, 1024 * kMiB));
  std::error_code absent;
  const std::uint64_t size = std::filesystem::file_size(folder_->ballast_path(), absent);
  ballast_ = absent ? 0 : size;
}

std::uint64_t Disk::free_bytes() const {
  return space_of(folder_).free;
}

std::uint64_t Disk::shortfall(std::uint64_t in_flight) const {
  if (!can_run_short()) return 0;
  const std::uint64_t wanted = std::max(min_free_, in_flight);
  return wanted - std::min(wanted, free_bytes());
}

void Disk::set_ballast(std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  if (folder_ == nullptr || bytes == ballast_) return;
  const Descriptor file{
      ::open(folder_->ballast_path().c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
  if (!file) return;
  const auto size = static_cast<off_t>(bytes);
  if ((bytes > ballast_ ? ::fallocate(file.get(), 0, 0, size) : ::ftruncate(file.get(), size)) ==
      0) {
    ballast_ = bytes;
  }
}

bool Disk::release_ballast(Need need) {
  // In small steps for logs, or a table that is waiting would take what they leave.
  const std::uint64_t step = need == Need::kLog ? 64 * kKiB : kMiB;
  const std::uint64_t reserve = need == Need::kLog ? 0 : kMiB;
  const std::lock_guard lock(mutex_);
  if (ballast_ <= reserve) return false;
  ballast_ -= std::min(step, ballast_ - reserve);
  return ::truncate(folder_->ballast_path().c_str(), static_cast<off_t>(ballast_)) == 0;
}

int Disk::persist(Need need, absl::FunctionRef<int()> attempt) {
  int code = attempt();
  while (is_disk_full(code) && release_ballast(need)) code = attempt();
  if (!is_disk_full(code) || need == Need::kRewrite) return code;

  count_stalled(1);
  while (is_disk_full(code) && wait_a_while()) code = attempt();
  count_stalled(-1);
  return code;
}

void Disk::be_patient(std::function<void()> stalled) {
  const std::lock_guard lock(mutex_);
  stalled_ = std::move(stalled);
}

void Disk::lose_patience() {
  be_patient(nullptr);
}

bool Disk::wait_a_while() {
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  const std::lock_guard lock(mutex_);
  if (stalled_) stalled_();
  return stalled_ != nullptr;
}

void Disk::count_stalled(int change) {
  const std::lock_guard lock(mutex_);
  if (stalled_threads_ == 0 && stalled_) {
    spdlog::warn("the store's disk is full: changes wait in memory until there is room");
  }
  stalled_threads_ += change;
  gate_.set(Gate::kStalled, stalled_threads_ > 0);
}

}  // namespace lrufs::store
