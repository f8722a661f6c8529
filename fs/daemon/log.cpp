#include "fs/daemon/log.h"

#include <fmt/format.h>
#include <spdlog/async.h>
#include <spdlog/async_logger.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/sinks/syslog_sink.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <mutex>
#include <utility>
#include <vector>

#include "fs/util/printable.h"

namespace lrufs::daemon {
namespace {

constexpr std::size_t kLogFileBytes = std::size_t{1} << 20U;
constexpr std::size_t kQueuedLines = 2048;

// In the order of LogLevel.
constexpr std::array<std::pair<std::string_view, spdlog::level::level_enum>, 5> kLevels{{
    {"debug", spdlog::level::debug},
    {"info", spdlog::level::info},
    {"warning", spdlog::level::warn},
    {"error", spdlog::level::err},
    {"off", spdlog::level::off},
}};

}  // namespace

// Lets a burst of lines through, and then a few each second.
class LogAllowance {
 public:
  bool take() {
    const auto now = std::chrono::steady_clock::now();
    const auto refilled_at = std::max(refilled_at_, now) + kLineInterval;
    if (refilled_at > now + kBurst * kLineInterval) return false;
    refilled_at_ = refilled_at;
    return true;
  }

 private:
  static constexpr int kBurst = 200;
  static constexpr std::chrono::milliseconds kLineInterval{200};

  std::chrono::steady_clock::time_point refilled_at_;
};

// Stands before the real sink, which it gets later.
class GuardedSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  void attach(spdlog::sink_ptr target) {
    const std::lock_guard lock(mutex_);
    target_ = std::move(target);
    target_->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
    for (const Line& line : std::exchange(buffered_, {})) write(line);
  }

 private:
  struct Line {
    spdlog::log_clock::time_point time;
    spdlog::level::level_enum level;
    std::string text;
  };

  void sink_it_(const spdlog::details::log_msg& message) override {
    // Each level has its own allowance, so that a flood of warnings hides no error. Whoever asks
    // for debug lines wants them all.
    if (message.level > spdlog::level::debug && !allowances_.at(message.level).take()) {
      ++left_out_;
      return;
    }
    flush_();
    write({message.time, message.level,
           cache::printable({message.payload.data(), message.payload.size()})});
  }

  void flush_() override {
    if (left_out_ == 0) return;
    write({spdlog::log_clock::now(), spdlog::level::warn,
           fmt::format("left out {} lines that came too fast", std::exchange(left_out_, 0))});
  }

  void write(const Line& line) {
    if (!target_) {
      if (buffered_.size() < kQueuedLines) buffered_.push_back(line);
      return;
    }
    try {
      target_->log({line.time, {}, "lrufs", line.level, line.text});
      target_->flush();
    } catch (const spdlog::spdlog_ex&) {  // NOLINT(bugprone-empty-catch): a full disk loses lines
    }
  }

  spdlog::sink_ptr target_;
  std::vector<Line> buffered_;
  std::array<LogAllowance, spdlog::level::n_levels> allowances_;
  std::size_t left_out_ = 0;
};

std::optional<LogLevel> log_level_named(std::string_view name) {
  if (name == "warn") return LogLevel::kWarning;
  for (std::size_t index = 0; index < kLevels.size(); ++index) {
    if (kLevels.at(index).first == name) return static_cast<LogLevel>(index);
  }
  return std::nullopt;
}

struct Log::Parts {
  std::shared_ptr<spdlog::logger> previous = spdlog::default_logger();
  std::shared_ptr<GuardedSink> sink = std::make_shared<GuardedSink>();
  std::shared_ptr<spdlog::details::thread_pool> writer =
      std::make_shared<spdlog::details::thread_pool>(kQueuedLines, 1);
};

Log::Log(LogLevel level) : parts_(std::make_unique<Parts>()) {
  auto logger = std::make_shared<spdlog::async_logger>(
      "lrufs", parts_->sink, parts_->writer, spdlog::async_overflow_policy::overrun_oldest);
  logger->set_level(kLevels.at(static_cast<std::size_t>(level)).second);
  spdlog::set_default_logger(std::move(logger));
}

Log::~Log() {
  spdlog::set_default_logger(parts_->previous);
  parts_->writer.reset();
  parts_->sink->flush();
}

Result<> Log::write_to_file(const std::filesystem::path& file) {
  // Rotating would rename /dev/null, a FIFO or a symlink.
  std::error_code error;
  const auto status = std::filesystem::symlink_status(file, error);
  try {
    if (exists(status) && !is_regular_file(status)) {
      parts_->sink->attach(std::make_shared<spdlog::sinks::basic_file_sink_st>(file));
    } else {
      parts_->sink->attach(
          std::make_shared<spdlog::sinks::rotating_file_sink_st>(file, kLogFileBytes, 1));
    }
  } catch (const spdlog::spdlog_ex& failure) {
    return fail(EIO, failure.what());
  }
  return {};
}

void Log::write_to_standard_error() {
  parts_->sink->attach(std::make_shared<spdlog::sinks::stderr_sink_st>());
}

void Log::write_to_syslog() {
  parts_->sink->attach(std::make_shared<spdlog::sinks::syslog_sink_st>(
      "lrufs", LOG_PID, LOG_DAEMON, /*enable_formatting=*/false));
}

}  // namespace lrufs::daemon
