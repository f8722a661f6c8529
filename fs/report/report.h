#pragma once

#include <string>
#include <string_view>

#include "fs/cache/stats.h"

// The texts that commands print and the .lrufs files hold. All escape the names in them.
namespace lrufs::report {

enum class Style { kPlain, kBars, kColour };

std::string stats_text(const cache::Stats& stats, Style style);
std::string stats_json(const cache::Stats& stats);
// Prometheus text format.
std::string metrics(const cache::Stats& stats);

// A listing is the heading, then a line for each entry. Both end in a newline.
std::string entries_heading();
std::string entry_line(const cache::EntryInfo& entry, cache::Timestamp now);

}  // namespace lrufs::report
