#pragma once

#include <string>
#include <utility>
#include <vector>

#include "fs/cli/import/directory.h"
#include "fs/cli/import/plan.h"

namespace lrufs::cli {

// Takes out of a plan each entry and each whole folder of which a program has a file open for
// writing, as far as this user can tell.
void leave_out_unfinished(ImportPlan& plan, const Directory& source);

// Joins a folder to a cache that may have some of its names. Of two files the newer wins, and so it
// does of a file and a folder, except that a folder of the cache that holds anything always stays.
class Merge {
 public:
  // Takes out of the plan what the target has already, and makes way there for the rest.
  Merge(ImportPlan& plan, const Directory& source, const Directory& target);
  Merge(const Merge&) = delete;
  Merge& operator=(const Merge&) = delete;
  // Makes the target's folders read-only again that were.
  ~Merge();

  // Call it after the copy. Removes what has not changed and is in the target, or has lost to a
  // newer file there.
  void remove_from_source() const;

 private:
  enum class Need { kCopy, kNothing, kCannotCopy };

  Need make_way_for(const SourceItem& item);

  const Directory& source_;
  const Directory& target_;
  std::vector<SourceItem> items_;  // a folder before what is in it
  std::vector<std::string> outdone_folders_;
  std::vector<std::pair<std::string, mode_t>> unlocked_;
};

}  // namespace lrufs::cli
