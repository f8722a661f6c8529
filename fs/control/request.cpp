// A request is "lrufs VERSION VERB STYLE [NAME NUMBER]...", a newline, and the path's bytes.
// ImportTerms are a line of four numbers, and three texts that each end in a NUL.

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

bool is_change(Verb verb) {
  using enum Verb;
  return verb == kResize || verb == kClear || verb == kPin || verb == kUnpin || verb == kImport;
}

bool is_public(Verb verb) {
  using enum Verb;
  return verb == kPing || verb == kStats || verb == kStatsJson;
}

std::string encode(const Request& request) {
  std::string text = fmt::format("{}{} {}", kGreeting, static_cast<std::uint64_t>(request.verb),
                                 static_cast<std::uint64_t>(request.style));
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
  std::uint64_t style = 0;
  if (!(words >> verb >> style) || Verb{verb} > Verb::kReadLink ||
      style > static_cast<std::uint64_t>(report::Style::kColour)) {
    return other_release();
  }
  Request request{Verb{verb}, static_cast<report::Style>(style),
                  std::string(text.substr(line_end + 1))};

  const auto numbers = numbers_of(request);
  for (std::string name; words >> name;) {
    const auto field =
        std::ranges::find_if(numbers, [&](const auto& known) { return name == known.first; });
    if (field == numbers.end() || !(words >> field->second->emplace())) return other_release();
  }
  return request;
}

std::string encode(const ImportTerms& terms) {
  const auto& [room, rules] = terms;
  return fmt::format("{} {} {} {}\n", room.bytes, room.entries, room.inodes, room.entry_bytes) +
         rules.default_rules + '\0' + rules.user_rules + '\0' + rules.mount_point + '\0';
}

Result<ImportTerms> decode_import_terms(const std::string& text) {
  ImportTerms terms;
  auto& [room, rules] = terms;
  std::istringstream stream(text);
  (stream >> room.bytes >> room.entries >> room.inodes >> room.entry_bytes).ignore();
  for (std::string* part : {&rules.default_rules, &rules.user_rules, &rules.mount_point}) {
    std::getline(stream, *part, '\0');
  }
  if (!stream.good()) return other_release();
  return terms;
}

}  // namespace lrufs::control
