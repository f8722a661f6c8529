#pragma once

#include <set>
#include <string>
#include <string_view>

#include "policy/rules.h"

namespace lrufs::policy {

// Asks Rules about whole paths, relative to the mount's root.
class PathRules {
 public:
  explicit PathRules(std::string_view text, DefaultRules defaults = DefaultRules::kOff,
                     std::string_view mount_point = "/mnt")
      : rules_(Rules::compile(text, defaults, mount_point).value()) {}

  FileVerdict file(std::string_view path) {
    return rules_.file(walk(path).scope, path.substr(path.rfind('/') + 1));
  }

  // The directory of the group that a file is in; empty if it is in none.
  std::string group(std::string_view path) { return walk(path).group; }

  // The `marker` rule that a folder with these names meets, or "". A directory's ends in a slash.
  [[nodiscard]] std::string marker(const std::set<std::string>& names) const {
    const auto rule = rules_.marker([&](const MarkerName& wanted) {
      return names.contains(wanted.name + '/') ||
             (!wanted.is_directory && names.contains(wanted.name));
    });
    return rule ? rules_.describe(*rule) : "";
  }

  Rules& rules() { return rules_; }

 private:
  struct Parent {
    Scope scope;
    std::string group;
  };

  Parent walk(std::string_view path) {
    Parent parent{rules_.root(), {}};
    for (std::size_t begin = 0, end = 0; (end = path.find('/', begin)) != std::string_view::npos;
         begin = end + 1) {
      const auto verdict = rules_.directory(parent.scope, path.substr(begin, end - begin));
      parent.scope = verdict.scope;
      if (verdict.group) parent.group = path.substr(0, end);
    }
    return parent;
  }

  Rules rules_;
};

}  // namespace lrufs::policy
