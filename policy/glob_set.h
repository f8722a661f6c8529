#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "policy/glob.h"

namespace lrufs::policy {

// Matches many globs against a path, one name at a time.
//
// The parts of all globs are numbered. A Progress lists the parts that the names in a directory may
// match. A glob that can begin at any depth would have its first part in every Progress, so those
// parts are left out, and found by the name's last byte instead.
class GlobSet {
 public:
  using Progress = std::vector<std::uint32_t>;  // ascending

  // Globs are numbered from 0, in the order of adding.
  void add(const Glob& glob);

  // The progress in the directory that the globs are relative to.
  [[nodiscard]] const Progress& start() const { return start_; }
  // The number of the glob that an element of a Progress belongs to.
  [[nodiscard]] std::uint32_t glob_of(std::uint32_t part) const { return parts_[part].glob; }

  // Calls `matched(glob, text of its star)` for each glob that matches this file.
  template <typename Matched>
  void match_file(const Progress& progress, std::string_view name, Matched matched) const {
    const auto test = [&](std::uint32_t number) {
      const Part& part = parts_[number];
      if (!part.fits_files) return;
      if (const auto starred = part.pattern.match(name)) matched(part.glob, *starred);
    };
    for (const std::uint32_t number : progress) test(number);
    floating_for_files_.for_each(name, test);
  }

  struct Descent {
    Progress inside;
    std::vector<std::uint32_t> matched;  // the globs that match the directory itself
  };
  [[nodiscard]] Descent descend(const Progress& progress, std::string_view name) const;

 private:
  struct Part {
    NamePattern pattern;
    std::uint32_t glob = 0;
    bool at_any_depth = false;
    bool last = false;
    bool fits_files = false;
  };

  // Parts that every name must be tried against, unless its last byte rules them out.
  class Floating {
   public:
    void add(const NamePattern& pattern, std::uint32_t part);

    template <typename Visit>
    void for_each(std::string_view name, Visit visit) const {
      if (name.empty()) return;
      for (const std::uint32_t part : ending_in_[static_cast<unsigned char>(name.back())]) {
        visit(part);
      }
      for (const std::uint32_t part : ending_freely_) visit(part);
    }

   private:
    std::array<std::vector<std::uint32_t>, 256> ending_in_;
    std::vector<std::uint32_t> ending_freely_;
  };

  std::vector<Part> parts_;
  Progress start_;
  Floating floating_for_files_;
  Floating floating_for_directories_;
};

}  // namespace lrufs::policy
