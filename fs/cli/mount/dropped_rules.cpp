#include "fs/cli/mount/dropped_rules.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <set>
#include <sstream>
#include <thread>

#include "fs/cache/persist/settings.h"
#include "fs/cli/phrases.h"
#include "fs/control/mount_table.h"
#include "fs/daemon/process.h"
#include "store/store.h"

namespace lrufs::cli {
namespace {

std::vector<std::string> lines_of(const cache::RuleChoice& rules) {
  std::vector<std::string> lines;
  std::istringstream text(rules.user_rules);
  for (std::string line; std::getline(text, line);) lines.push_back('\'' + line + '\'');
  if (rules.defaults == policy::DefaultRules::kOff) lines.emplace_back("--no-default-rules");
  return lines;
}

// umount(8) returns before the store is closed, so one that is in use but not mounted gets time.
Result<cache::RuleChoice> read_remembered_rules(const daemon::MountSettings& settings) {
  const auto deadline = std::chrono::steady_clock::now() + control::kPatience;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    const auto opened = store::Store::open(settings.config.store, {});
    if (opened) return cache::Settings::decode((*opened)->settings()).rules;
    const bool is_mounted =
        std::ranges::count(control::mounted_caches(), settings.mount.source, &Mount::source) > 0;
    if (opened.error().code != EBUSY || is_mounted || std::chrono::steady_clock::now() > deadline) {
      return fail(opened.error());
    }
  }
}

}  // namespace

std::vector<std::string> dropped_rules(const cache::RuleChoice& remembered,
                                       const cache::RuleChoice& given) {
  const std::vector<std::string> given_lines = lines_of(given);
  std::set<std::string> seen(given_lines.begin(), given_lines.end());
  std::vector<std::string> dropped;
  for (const std::string& line : lines_of(remembered)) {
    if (seen.insert(line).second) dropped.push_back(line);
  }
  return dropped;
}

std::string dropped_rules_warning(const cache::RuleChoice& remembered,
                                  const cache::RuleChoice& given) {
  constexpr std::size_t kMostNamed = 50;
  const std::vector<std::string> dropped = dropped_rules(remembered, given);
  if (dropped.empty()) return {};
  return "warning: rule flags replace the remembered rules, so lrufs dropped " +
         list_text(dropped, kMostNamed) + "; to keep a rule, give it again";
}

std::string dropped_rules_warning(const daemon::MountSettings& settings) {
  const cache::Config& config = settings.config;
  std::error_code error;
  if (!config.rules || !config.store.folder || is_empty(*config.store.folder, error) || error) {
    return {};
  }
  const auto describe = [&](const cache::RuleChoice& remembered) {
    return dropped_rules_warning(remembered, *config.rules);
  };
  return daemon::run_in_child(
             [&](const control::Channel&) { return read_remembered_rules(settings).map(describe); },
             {.is_working = [] { return true; }})
      .value_or("");
}

}  // namespace lrufs::cli
