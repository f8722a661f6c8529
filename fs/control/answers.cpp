#include "fs/control/answers.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <utility>
#include <vector>

#include "fs/report/changes.h"
#include "fs/report/report.h"
#include "fs/report/words.h"

namespace lrufs::control {
namespace {

cache::Timestamp wall_clock() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string stats_in(Format format, const cache::Stats& stats) {
  if (format == Format::kJson) return report::stats_json(stats);
  if (format == Format::kColour) return report::stats_text(stats, report::Style::kColour);
  return report::stats_text(stats,
                            format == Format::kBars ? report::Style::kBars : report::Style::kPlain);
}

std::string entry_lines(const std::vector<cache::EntryInfo>& entries) {
  const cache::Timestamp now = wall_clock();
  std::string text;
  for (const cache::EntryInfo& entry : entries) text += report::entry_line(entry, now);
  return text;
}

Room room_in(const cache::Stats& stats) {
  const policy::Limits& limits = stats.limits;
  const std::uint64_t held =
      limits.max_size == policy::kUnlimited ? 0 : std::min(stats.held_size, limits.max_size);
  const std::uint64_t inodes_below_root = limits.max_inodes - 1;
  return {limits.max_size - held, limits.max_entries, inodes_below_root, limits.entry_limit()};
}

// One request, with a function for each verb that prints.
class Exchange {
 public:
  Exchange(const Request& request, cache::Admin& admin, const Channel& client)
      : request_(request), admin_(admin), client_(client) {}

  Result<> stats() {
    return admin_.stats().and_then(
        [&](const cache::Stats& stats) { return print(stats_in(request_.format, stats)); });
  }

  // A batch is fetched only when the client has taken the last, so a slow reader costs no memory.
  Result<> list() {
    const bool json = request_.format == Format::kJson;
    const cache::Listing listing = admin_.list(request_.path);
    std::string text = json ? "[" : report::entries_heading();
    for (std::string_view separator = "\n";;) {
      const auto batch = listing();
      if (!batch) return fail(batch.error());
      if (batch->empty()) return print(json ? text + "\n]\n" : text);
      if (json) {
        for (const cache::EntryInfo& entry : *batch) {
          text.append(std::exchange(separator, ",\n")).append(report::entry_json(entry));
        }
      } else {
        text += entry_lines(*batch);
      }
      if (Result<> sent = print(std::exchange(text, {})); !sent) return sent;
    }
  }

  Result<> explain() {
    return admin_.explain(request_.path).and_then([&](const cache::Explanation& explanation) {
      return print(report::explanation_text(request_.path, explanation, wall_clock()));
    });
  }

  Result<> resize() {
    const Result<cache::Cleared> evicted = admin_.resize(request_.limits);
    if (!evicted) return fail(evicted.error());
    return admin_.stats().and_then(
        [&](const cache::Stats& stats) { return print(report::resized_text(stats, *evicted)); });
  }

  // Stops when the client goes, so that Ctrl-C spares the rest.
  Result<> clear() {
    const cache::ClearRequest clearing{request_.path, request_.older_than_ms,
                                       request_.verb == Verb::kClearDryRun};
    const auto after_slice = [&](const cache::Cleared& so_far,
                                 const std::vector<cache::EntryInfo>& slice) {
      if (clearing.dry_run && !slice.empty()) return print(entry_lines(slice)).has_value();
      return client_.send(Kind::kProgress, report::cleared_text(so_far, clearing)).has_value();
    };
    const auto cleared = admin_.clear(clearing, after_slice);
    if (!cleared) return fail(cleared.error());
    return print(report::cleared_text(*cleared, clearing) + ".\n");
  }

  Result<> pin() {
    return admin_.pin(request_.path, cache::Pin::kOn).and_then([&](const std::string& path) {
      return print(report::pinned_text(path));
    });
  }

  Result<> unpin() {
    const Result<std::string> path = admin_.pin(request_.path, cache::Pin::kOff);
    if (!path && path.error().code != EALREADY) return fail(path.error());
    return admin_.explain(request_.path).and_then([&](const cache::Explanation& after) {
      return print(path ? report::unpinned_text(*path, after)
                        : report::not_pinned_text(request_.path, after));
    });
  }

 private:
  Result<> print(std::string_view text) { return client_.send(Kind::kOutput, text); }

  const Request& request_;
  cache::Admin& admin_;
  const Channel& client_;
};

}  // namespace

Result<std::string> answer(const Request& request, cache::Admin& admin, const Channel& client) {
  Exchange exchange(request, admin, client);
  const auto no_answer = [] { return std::string(); };
  switch (request.verb) {
    case Verb::kPing:
      return admin.stats().map([](const cache::Stats& stats) {
        return "The cache holds " + report::amount_text(stats.entries, stats.size);
      });
    case Verb::kRoom:
      return admin.stats().map([](const cache::Stats& stats) { return encode(room_in(stats)); });
    case Verb::kRules:
      return admin.rules()
          .and_then([&](const std::string& rules) { return client.send(Kind::kOutput, rules); })
          .and_then([&] { return admin.stats(); })
          .map([](const cache::Stats& stats) { return stats.mount_point; });
    case Verb::kStats:
      return exchange.stats().map(no_answer);
    case Verb::kList:
      return exchange.list().map(no_answer);
    case Verb::kExplain:
      return exchange.explain().map(no_answer);
    case Verb::kResize:
      return exchange.resize().map(no_answer);
    case Verb::kClear:
    case Verb::kClearDryRun:
      return exchange.clear().map(no_answer);
    case Verb::kPin:
      return exchange.pin().map(no_answer);
    case Verb::kUnpin:
      return exchange.unpin().map(no_answer);
    case Verb::kWatch:
      break;
  }
  return fail(EPROTO);
}

}  // namespace lrufs::control
