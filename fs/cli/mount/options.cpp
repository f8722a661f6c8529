#include "fs/cli/mount/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <utility>

#include "fs/util/phrases.h"

namespace lrufs::cli {
namespace {

constexpr auto kKernelOptions = std::to_array<std::string_view>(
    {"allow_other", "allow_root", "ro", "rw", "dev", "nodev", "suid", "nosuid", "exec", "noexec",
     "sync", "async", "dirsync", "context", "fscontext", "defcontext", "rootcontext"});

constexpr auto kOptionsForMount8 =
    std::to_array<std::string_view>({"defaults", "auto", "noauto", "user", "users", "nouser",
                                     "owner", "nofail", "_netdev", "comment", "silent", "loud"});

// Permissions are always checked, and the cache sets access times by its own rule.
constexpr auto kMootOptions = std::to_array<std::string_view>(
    {"default_permissions", "atime", "noatime", "relatime", "norelatime", "strictatime",
     "nostrictatime", "diratime", "nodiratime", "lazytime", "nolazytime"});

bool is_among(std::string_view name, std::span<const std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

// A comma within double quotes, as in an SELinux context, does not end an option.
std::vector<std::string> split_options(std::string_view list) {
  std::vector<std::string> options(1);
  bool quoted = false;
  for (const char letter : list) {
    quoted = quoted != (letter == '"');
    if (letter == ',' && !quoted) {
      options.emplace_back();
    } else {
      options.back() += letter;
    }
  }
  std::erase(options, "");
  return options;
}

std::string option_name(std::string_view flag_name) {
  std::string name(flag_name);
  std::ranges::replace(name, '-', '_');
  return name;
}

tl::unexpected<Error> unknown_option(const std::string& name, const std::vector<Flag>& flags) {
  if (name == "remount") {
    return wrong_usage("remount is not supported; unmount and mount again, or use 'lrufs resize'");
  }
  if (name == "uid" || name == "gid" || name == "umask") {
    return wrong_usage(name + "= is not needed, as files keep their owners and modes; drop it");
  }
  if (name.find('@') != std::string::npos) {  // not repeated, as it is the rest of a password
    return wrong_usage("a comma ends a mount option; write one in remote_proxy as %2C");
  }
  if (name == "auto_unmount") {
    return wrong_usage("auto_unmount would let tools fill the bare folder after a crash; drop it");
  }
  std::vector<std::string> known(kKernelOptions.begin(), kKernelOptions.end());
  for (const Flag& flag : flags) known.push_back(option_name(flag.name));
  const auto guess = nearest(name, known);
  return wrong_usage(fmt::format("there is no mount option '{}'; {}", name,
                                 guess ? "did you mean " + *guess + '?' : "see 'man lrufs'"));
}

Result<> sort_option(const std::string& option, const std::vector<Flag>& flags,
                     ExpandedOptions& expanded) {
  const std::string name = option.substr(0, option.find('='));
  if (is_among(name, kKernelOptions)) {
    if (name != option && !name.ends_with("context")) {
      return wrong_usage(
          fmt::format("the mount option '{}' takes no value; write {}", option, name));
    }
    expanded.for_kernel.push_back(option);
    return {};
  }
  // Without a value, "group" is mount(8)'s and not a rule.
  if (is_among(name, kOptionsForMount8) || is_among(name, kMootOptions) || option == "group" ||
      name.starts_with("x-") || name.starts_with("X-")) {
    return {};
  }
  const auto flag = std::ranges::find_if(flags, [&](const Flag& each) {
    return each.name != "options" && option_name(each.name) == option_name(name);
  });
  if (flag == flags.end()) return unknown_option(name, flags);
  std::string value = option.substr(std::min(name.size() + 1, option.size()));
  if (value.size() > 1 && value.starts_with('"') && value.ends_with('"')) {
    value = value.substr(1, value.size() - 2);
  }
  if (value.empty() != flag->value.empty()) {
    return wrong_usage(fmt::format("the mount option '{}' is malformed; write {}{}{}", option, name,
                                   flag->value.empty() ? "" : "=", flag->value));
  }
  expanded.arguments.flags.push_back({flag->name, std::move(value)});
  return {};
}

}  // namespace

Result<ExpandedOptions> expand_options(const Arguments& typed, const std::vector<Flag>& flags) {
  ExpandedOptions expanded{.arguments = {.operands = typed.operands}};
  for (const GivenFlag& flag : typed.flags) {
    if (flag.name != "options") {
      expanded.arguments.flags.push_back(flag);
      continue;
    }
    for (const std::string& option : split_options(flag.value)) {
      if (Result<> sorted = sort_option(option, flags, expanded); !sorted) {
        return fail(sorted.error());
      }
    }
  }
  return expanded;
}

std::string escaped_for_libfuse(std::string_view option) {
  std::string text;
  for (const char letter : option) {
    if (letter == ',' || letter == '\\') text += '\\';
    text += letter;
  }
  return text;
}

std::vector<std::string> given_options(std::string_view shown) {
  const std::vector<std::string> options = split_options(shown);
  const auto has = [](const auto& list, const std::string& option) {
    return std::ranges::find(list, option) != list.end();
  };
  std::vector<std::string> given;
  for (const std::string& option : options) {
    const bool is_default = option == "rw" || option == "nodev" || option == "nosuid";
    if (is_among(option.substr(0, option.find('=')), kKernelOptions) && !is_default &&
        !has(given, option)) {
      given.push_back(option);
    }
  }
  if (!has(options, "nodev")) given.emplace_back("dev");
  if (!has(options, "nosuid")) given.emplace_back("suid");
  return given;
}

std::string flags_of(const Mount& mount) {
  // In fstab, the source of a cache in memory is a label that looks like a path.
  std::error_code error;
  const bool on_disk =
      mount.source.starts_with('/') && (std::filesystem::exists(mount.source, error) || error);
  const std::string store = on_disk ? "--store " + shell_word(mount.source) : "--memory";
  const std::string options = fmt::format("{}", fmt::join(given_options(mount.options), ","));
  return options.empty() ? store : store + " -o " + shell_word(options);
}

}  // namespace lrufs::cli
