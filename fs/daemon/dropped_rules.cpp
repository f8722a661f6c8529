#include "fs/daemon/dropped_rules.h"

#include <set>
#include <sstream>
#include <vector>

#include "fs/util/phrases.h"

namespace lrufs::daemon {
namespace {

std::vector<std::string> lines_of(const cache::RuleChoice& rules) {
  std::vector<std::string> lines;
  std::istringstream text(rules.user_rules);
  for (std::string line; std::getline(text, line);) lines.push_back('\'' + line + '\'');
  if (rules.defaults == policy::DefaultRules::kOff) lines.emplace_back("--no-default-rules");
  return lines;
}

}  // namespace

std::string dropped_rules_warning(const cache::RuleChoice& remembered,
                                  const cache::RuleChoice& given) {
  constexpr std::size_t kMostNamed = 50;
  const std::vector<std::string> given_lines = lines_of(given);
  std::set<std::string> seen(given_lines.begin(), given_lines.end());
  std::vector<std::string> dropped;
  for (const std::string& line : lines_of(remembered)) {
    if (seen.insert(line).second) dropped.push_back(line);
  }
  if (dropped.empty()) return {};
  return "warning: rule flags replace the remembered rules, so lrufs dropped " +
         list_text(dropped, kMostNamed) + "; to keep a rule, give it again";
}

}  // namespace lrufs::daemon
