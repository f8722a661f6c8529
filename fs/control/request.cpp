// A request is "lrufs VERSION VERB FORMAT [NAME NUMBER]...", a newline, and the path's bytes.

#include "fs/control/request.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <sstream>
#include <utility>

namespace lrufs::control {
namespace {

constexpr std::string_view kGreeting = "lrufs 1 ";

// For a Request or a const one.
auto numbers_of(auto& request) {
  return std::array{std::pair{"max_size", &request.limits.max_size},
                    std::pair{"max_entries", &request.limits.max_entries},
                    std::pair{"max_inodes", &request.limits.max_inodes},
                    std::pair{"max_entry_size", &request.limits.max_entry_size},
                    std::pair{"max_age_ms", &request.limits.max_age_ms},
                    std::pair{"small_bare_size", &request.limits.small_bare_size},
                    std::pair{"older_than_ms", &request.older_than_ms}};
}

tl::unexpected<Error> other_release() {
  return fail(EPROTO,
              "the cache is served by another release of lrufs; unmount and mount it again");
}

}  // namespace

std::string encode(const Request& request) {
  std::string text = fmt::format("{}{} {}", kGreeting, static_cast<std::uint64_t>(request.verb),
                                 static_cast<std::uint64_t>(request.format));
  for (const auto& [name, number] : numbers_of(request)) {
    if (*number) text += fmt::format(" {} {}", name, **number);
  }
  return text + '\n' + request.path;
}

Result<Request> decode_request(std::string_view text) {
  const std::size_t line_end = text.find('\n');
  if (!text.starts_with(kGreeting) || line_end == std::string_view::npos) return other_release();
  std::istringstream words(std::string(text.substr(0, line_end).substr(kGreeting.size())));
  std::uint64_t verb = 0;
  std::uint64_t format = 0;
  if (!(words >> verb >> format)) return other_release();
  Request request{Verb{verb}, Format{format}, std::string(text.substr(line_end + 1))};
  if (request.verb > Verb::kRules || request.format > Format::kJson) return other_release();

  const auto numbers = numbers_of(request);
  for (std::string name; words >> name;) {
    const auto field =
        std::ranges::find_if(numbers, [&](const auto& known) { return name == known.first; });
    if (field == numbers.end() || !(words >> field->second->emplace())) return other_release();
  }
  return request;
}

std::string encode(const Room& room) {
  return fmt::format("{} {} {} {}", room.bytes, room.entries, room.inodes, room.entry_bytes);
}

Result<Room> decode_room(const std::string& text) {
  Room room;
  std::istringstream words(text);
  if (words >> room.bytes >> room.entries >> room.inodes >> room.entry_bytes) return room;
  return other_release();
}

}  // namespace lrufs::control
