#include "fs/cli/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>

#include "fs/report/words.h"
#include "fs/util/printable.h"

namespace lrufs::cli {
namespace {

constexpr std::chrono::milliseconds kFirstShown{400};
constexpr std::chrono::milliseconds kRedrawn{100};
constexpr std::chrono::milliseconds kLogged{15'000};
constexpr std::string_view kEraseLine = "\r\x1b[K";

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_capable_terminal(int descriptor) {
  return ::isatty(descriptor) != 0 && variable("TERM") != "dumb";
}

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string_view locale = variable(name);
    if (locale.empty()) continue;
    return locale.find("UTF") != std::string_view::npos ||
           locale.find("utf") != std::string_view::npos;
  }
  return false;
}

Result<> write_out(int descriptor, std::string_view text) {
  while (!text.empty()) {
    if (const ssize_t written = ::write(descriptor, text.data(), text.size()); written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {  // some callers hand down a pipe that does not block
      pollfd writable{.fd = descriptor, .events = POLLOUT};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return fail_system(errno, "cannot write the output");
    }
  }
  return {};
}

// A line that wraps could not be erased.
std::string_view fitted(std::string_view line) {
  winsize window{};
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_col == 0) return line;
  return line.substr(0, window.ws_col - 1);
}

}  // namespace

Result<> print(std::string_view text) {
  return write_out(STDOUT_FILENO, text);
}

void complain(std::string_view message) {
  (void)write_out(STDERR_FILENO, "lrufs: " + cache::printable(message) + '\n');
}

void complain_of_usage(std::string_view message) {
  (void)write_out(STDERR_FILENO, "lrufs: " + report::printable_syntax(message) + '\n');
}

report::Style output_style() {
  if (::isatty(STDOUT_FILENO) == 0 || !variable("NO_COLOR").empty()) return report::Style::kPlain;
  return is_capable_terminal(STDOUT_FILENO) && locale_is_utf8() ? report::Style::kColour
                                                                : report::Style::kBars;
}

Progress::Progress()
    : in_place_(is_capable_terminal(STDERR_FILENO)),
      due_(std::chrono::steady_clock::now() + (in_place_ ? kFirstShown : kLogged)) {}

void Progress::show(std::string_view line) {
  const auto now = std::chrono::steady_clock::now();
  if (line.empty() || now < due_) return;
  due_ = now + (in_place_ ? kRedrawn : kLogged);
  visible_ = in_place_;
  const std::string text = cache::printable(line);
  (void)write_out(STDERR_FILENO,
                  in_place_ ? std::string(kEraseLine).append(fitted(text)) : text + '\n');
}

void Progress::erase() {
  if (std::exchange(visible_, false)) (void)write_out(STDERR_FILENO, kEraseLine);
}

control::Follower Progress::follower() {
  return {.output =
              [this](std::string_view text) {
                erase();
                return print(text);
              },
          .progress = [this](std::string_view line) { show(line); }};
}

}  // namespace lrufs::cli
