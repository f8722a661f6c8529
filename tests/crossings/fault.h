#pragma once

#include <fmt/format.h>

#include <chrono>
#include <string_view>

// What a run may ask of the search that has started it, in a process of its own.
namespace lrufs::crossings {

// Ends the run. `kind` is the same for all faults of a kind, so that shrinking keeps to one.
[[noreturn]] void report_fault(std::string_view kind, std::string_view detail);

template <typename... Args>
[[noreturn]] void fault(std::string_view kind, fmt::format_string<Args...> detail, Args&&... args) {
  report_fault(kind, fmt::format(detail, std::forward<Args>(args)...));
}

// How long to wait for another thread, in real time.
std::chrono::milliseconds patience();

}  // namespace lrufs::crossings
