#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "store/util/error.h"

namespace lrufs::daemon {

enum class LogLevel { kDebug, kInfo, kWarning, kError, kOff };

std::optional<LogLevel> log_level_named(std::string_view name);

// The daemon's log: while this lives it is spdlog's default logger. Lines are escaped and limited
// in rate, and a thread of its own writes them, so that no request waits for a disk or a pipe.
// They are buffered until one of the `write_to` calls, as a folder must not get a log before it has
// proved to be a store.
class Log {
 public:
  explicit Log(LogLevel level);
  // Writes what is left.
  ~Log();

  // Rotates it at 1 MiB, keeping one older file.
  Result<> write_to_file(const std::filesystem::path& file);
  void write_to_standard_error();
  void write_to_syslog();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace lrufs::daemon
