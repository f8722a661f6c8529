#include <fmt/chrono.h>
#include <fmt/format.h>

#include <ctime>
#include <string>

#include "fs/report/report.h"
#include "fs/report/words.h"
#include "fs/util/clock.h"
#include "fs/util/printable.h"

namespace lrufs::report {
namespace {

// A rejected file never reached its size.
std::string removal_line(const cache::Removal& removal) {
  const bool rejected = cache::is_rejection(removal.cause);
  const std::time_t seconds = removal.when / cache::kSecond;
  std::tm local{};
  ::localtime_r(&seconds, &local);
  return fmt::format(
      "{:%H:%M:%S}  {:<8}  {}{}, {}{}\n", local, rejected ? "rejected" : "evicted",
      cache::printable(removal.path), rejected ? "" : " (" + size_text(removal.size) + ')',
      cause_text(removal.cause), removal.by.empty() ? "" : ", for " + cache::printable(removal.by));
}

}  // namespace

std::string removals_text(const cache::Removals& batch) {
  std::string text;
  if (batch.lost > 0) {
    text = fmt::format("Lost {}, because the output was not read fast enough\n",
                       count_text(batch.lost, "line", "lines"));
  }
  for (const cache::Removal& removal : batch.removals) text += removal_line(removal);
  return text;
}

}  // namespace lrufs::report
