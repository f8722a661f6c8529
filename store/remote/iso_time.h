#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace lrufs::remote {

// Reads a time such as "2026-01-31T12:00:00.5+01:00". Without a zone it is UTC.
std::optional<std::chrono::system_clock::time_point> parse_iso_time(const std::string& text);

}  // namespace lrufs::remote
