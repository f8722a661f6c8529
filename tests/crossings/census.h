#pragma once

#include <memory>

#include "fs/cache/api/stats.h"
#include "tests/crossings/daemon.h"
#include "tests/crossings/model.h"

namespace lrufs::crossings {

inline constexpr int kNone = -1;

// A name of the model, with what the rules make of it. Rows refer to each other by index.
struct Row {
  [[nodiscard]] std::string_view name() const { return split_path(path).second; }

  std::string path;
  File* file = nullptr;
  File* folder = nullptr;
  int parent = kNone;
  int end = 0;         // of the rows beneath it, which follow it
  int group = kNone;   // the directory of the group that it is in
  int unit = kNone;    // the first row of its group or stem, or its own if it is a file
  int island = kNone;  // the first row of its top-level folder or stem, or else its own
  std::uint64_t quota = 0;
  bool must_stay = false;  // a rule or a pin keeps it
  bool may_stay = false;
};
using Rows = std::vector<Row>;

Rows rows_of(Model& model);
int find_row(const Rows& rows, std::string_view path);

// The model's names, beside all that the cache says of itself.
struct Census {
  // It is a fault unless each file is in exactly one entry.
  Census(std::shared_ptr<const Rows> names, Daemon& daemon);

  [[nodiscard]] const Rows& rows() const { return *shared_rows; }
  // Whether this name is a part of its file's entry, and not one elsewhere.
  [[nodiscard]] bool is_at_home(int row) const;
  // Equal for the same entry, whichever of a stem's files stands for it.
  [[nodiscard]] std::string identity_of(int entry) const;

  std::shared_ptr<const Rows> shared_rows;
  cache::Stats stats;
  std::vector<cache::EntryInfo> entries;
  std::vector<int> row_of;    // for each entry
  std::vector<int> entry_of;  // for each row
};

}  // namespace lrufs::crossings
