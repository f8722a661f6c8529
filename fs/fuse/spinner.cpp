#include "fs/fuse/spinner.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

namespace lrufs::fuse {

using namespace std::chrono_literals;

Spinner::Spinner(int cores, const char* load)
    : cores_(cores), load_(::open(load, O_RDONLY | O_CLOEXEC)) {}

int Spinner::allowed_cores() {
  cpu_set_t allowed;
  return ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void Spinner::served(Clock::time_point now) {
  constexpr int kLooksRemembered = 8;
  if (now >= next_look_) {
    spare_looks_ = std::clamp(spare_looks_ + (has_core_to_spare() ? 2 : -1), 0, kLooksRemembered);
    next_look_ = now + 1ms;
  }
  // A caller that works between its requests needs a long watch, and parallel jobs a short one.
  spin_until_ = now + spare_looks_ * 20us;
}

// The file reads like "0.10 0.20 0.30 2/345 6789", where 2 threads are runnable, this one included.
bool Spinner::has_core_to_spare() const {
  std::array<char, 128> buffer{};
  if (cores_ < 2 || ::pread(load_.get(), buffer.data(), buffer.size() - 1, 0) <= 0) return false;
  const std::string_view text = buffer.data();
  const std::size_t start = text.rfind(' ', text.find('/')) + 1;
  int runnable = 0;
  std::from_chars(text.data() + start, text.data() + text.size(), runnable);
  return runnable <= cores_;
}

}  // namespace lrufs::fuse
