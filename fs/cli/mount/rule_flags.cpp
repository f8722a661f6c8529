#include "fs/cli/mount/rule_flags.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string>

#include "policy/rules.h"
#include "store/util/descriptor.h"

namespace lrufs::cli {
namespace {

constexpr std::array<Flag, 9> kRuleFlags{{
    {"keep", "GLOB", "never evict what matches"},
    {"group", "GLOB", "a matching folder, with all in it, is one entry"},
    {"split", "GLOB", "files in a matching folder are evicted one by one"},
    {"quota", "GLOB=SIZE", "each matching folder has a size limit of its own"},
    {"stem", "GLOBS", "files whose * is the same are one entry: '*.a *.b'"},
    {"atomic", "GLOB", "matching files have one writer or many readers"},
    {"share", "GLOB", "matching files go to the --remote"},
    {"rules", "FILE", "read rules from a file, one a line"},
    {"no-default-rules", "", "switch off whole folders and the rules for known tools"},
}};

// Stops after more than the rules may take, as the file could be endless.
Result<std::string> read_rules_file(const std::string& path) {
  constexpr std::size_t kEnough = std::size_t{2} << 20U;
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t size = -1; file && text.size() < kEnough; text.append(block.data(), size)) {
    size = ::read(file.get(), block.data(), block.size());
    if (size == 0) return text;
    if (size < 0) break;
  }
  if (text.size() >= kEnough) return text;
  return fail_system(errno, "cannot read the rules in " + path);
}

// A flag's value has no comments.
std::string with_hashes_escaped(std::string_view globs) {
  std::string text;
  for (const char letter : globs) {
    if (letter == '#' && (text.empty() || text.back() == ' ' || text.back() == '\t')) text += '\\';
    text += letter;
  }
  return text;
}

// A glob that is a path from outside would silently match nothing.
Result<> require_relative(const GivenFlag& flag, const std::filesystem::path& mount_point) {
  const std::string glob = flag.value.substr(flag.value.starts_with('!') ? 1 : 0);
  const std::string root = mount_point.string() + '/';
  if (!glob.starts_with(root) && !glob.starts_with("~/")) return {};
  return wrong_usage(fmt::format(
      "--{} '{}' can match nothing, as globs start at the mount's root; {}", flag.name, flag.value,
      glob.starts_with(root) ? "write '/" + glob.substr(root.size()) + "'"
                             : "leave out the mount point's own path"));
}

Result<std::string> rules_of(const GivenFlag& flag, const std::filesystem::path& mount_point) {
  const auto normalize = [](const std::string& text, const std::string& origin) {
    return policy::normalize_rules(text, origin).map_error([](const policy::SyntaxError& error) {
      return Error{kWrongUsage, error.message};
    });
  };
  if (flag.name == "rules") {
    return read_rules_file(flag.value).and_then([&](const std::string& text) {
      return normalize(text, flag.value);
    });
  }
  const std::string origin = fmt::format("--{}", flag.name);
  if (flag.value.find_first_of("\r\n") != std::string::npos) {
    return wrong_usage(fmt::format("{} '{}' has a line break; give the flag once for each glob",
                                   origin, flag.value));
  }
  if (Result<> relative = require_relative(flag, mount_point); !relative) {
    return fail(relative.error());
  }
  return normalize(fmt::format("{} {}", flag.name, with_hashes_escaped(flag.value)), origin);
}

}  // namespace

std::vector<Flag> rule_flags() {
  return {kRuleFlags.begin(), kRuleFlags.end()};
}

Result<> parse_rule_flags(const Arguments& arguments, cache::Config& config) {
  for (const GivenFlag& flag : arguments.flags) {
    if (std::ranges::count(kRuleFlags, flag.name, &Flag::name) == 0) continue;
    if (!config.rules) config.rules.emplace();
    if (flag.name == "no-default-rules") {
      config.rules->defaults = policy::DefaultRules::kOff;
      continue;
    }
    const Result<std::string> rules = rules_of(flag, config.mount_point);
    if (!rules) return fail(rules.error());
    config.rules->user_rules += *rules;
  }
  // The limit on their size holds for all together.
  const auto all = policy::normalize_rules(config.rules ? config.rules->user_rules : "", "--rules");
  if (!all) return wrong_usage(all.error().message);
  return {};
}

}  // namespace lrufs::cli
