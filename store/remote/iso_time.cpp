#include "store/remote/iso_time.h"

#include <algorithm>
#include <cctype>
#include <ctime>

namespace lrufs::remote {

std::optional<std::chrono::system_clock::time_point> parse_iso_time(const std::string& text) {
  std::tm parts{};
  const char* rest = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  std::chrono::nanoseconds fraction{};
  if (*rest == '.') {
    std::chrono::nanoseconds digit = std::chrono::seconds(1);
    while (std::isdigit(static_cast<unsigned char>(*++rest)) != 0) {
      fraction += (digit /= 10) * (*rest - '0');
    }
  }
  if (*rest != '\0') rest = ::strptime(rest, "%z", &parts);
  if (rest == nullptr || *rest != '\0') return std::nullopt;

  // The clock ends in 2262, and keys that never expire are said to in 9999.
  parts.tm_year = std::clamp(parts.tm_year, 0, 300);
  const long offset = parts.tm_gmtoff;
  return std::chrono::system_clock::from_time_t(::timegm(&parts) - offset) + fraction;
}

}  // namespace lrufs::remote
