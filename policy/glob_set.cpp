#include "policy/glob_set.h"

#include <algorithm>

namespace lrufs::policy {

void GlobSet::Floating::add(const NamePattern& pattern, std::uint32_t part) {
  const auto byte = pattern.last_byte();
  (byte ? ending_in_[static_cast<unsigned char>(*byte)] : ending_freely_).push_back(part);
}

void GlobSet::add(const Glob& glob) {
  const std::uint32_t number = parts_.empty() ? 0 : parts_.back().glob + 1;
  const auto first = static_cast<std::uint32_t>(parts_.size());
  for (const Glob::Part& part : glob.parts) {
    const bool last = &part == &glob.parts.back();
    parts_.push_back(
        {part.pattern, number, part.at_any_depth, last, last && !glob.directories_only});
  }
  const Part& part = parts_[first];
  if (!part.at_any_depth) {
    start_.push_back(first);
    return;
  }
  floating_for_directories_.add(part.pattern, first);
  if (part.fits_files) floating_for_files_.add(part.pattern, first);
}

GlobSet::Descent GlobSet::descend(const Progress& progress, std::string_view name) const {
  Descent descent;
  const auto test = [&](std::uint32_t number) {
    const Part& part = parts_[number];
    if (!part.pattern.match(name)) return;
    if (part.last) {
      descent.matched.push_back(part.glob);
    } else {
      descent.inside.push_back(number + 1);
    }
  };
  for (const std::uint32_t number : progress) {
    if (parts_[number].at_any_depth) descent.inside.push_back(number);
    test(number);
  }
  floating_for_directories_.for_each(name, test);

  Progress& inside = descent.inside;
  std::sort(inside.begin(), inside.end());
  inside.erase(std::unique(inside.begin(), inside.end()), inside.end());
  return descent;
}

}  // namespace lrufs::policy
