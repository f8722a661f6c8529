#include "tests/crossings/census.h"

#include <algorithm>

#include "tests/crossings/fault.h"

namespace lrufs::crossings {
namespace {

using cache::EntryKind;

class RowMaker {
 public:
  explicit RowMaker(Model& model) : model_(model), rules_(model.rulebook) {
    rows.reserve(32);
    add_folder(model.root(), kNone, {});
    spread_may_stay();
  }

  Rows rows;

 private:
  struct Above {
    bool is_kept = false;
    bool is_pinned = false;
    bool has_marker = false;
  };

  void add_folder(File& folder, int parent, Above above) {
    const auto is_marker = [&](const auto& child) { return rules_.is_marker(child.first); };
    above.has_marker |= parent != kNone && std::ranges::any_of(folder.children, is_marker);
    std::vector<std::pair<std::string, int>> stems;
    for (const auto& [name, link] : folder.children) {
      const int index = static_cast<int>(rows.size());
      const Above here = add_row(folder, parent, name, link, above);
      Row& row = rows.back();
      if (row.group == kNone && link.file->has_entry()) {
        std::string key = rules_.stem_key(row.path, name, [&](std::string_view other) {
          return folder.children.contains(other);
        });
        const auto same = std::ranges::find(stems, key, &std::pair<std::string, int>::first);
        row.unit = same != stems.end() ? same->second : stems.emplace_back(key, index).second;
        if (parent == kNone) row.island = row.unit;
      }
      if (link.file->is_folder()) add_folder(*link.file, index, here);
      rows[index].end = static_cast<int>(rows.size());
    }
  }

  Above add_row(File& folder, int parent, const std::string& name, Link link, Above above) {
    const int index = static_cast<int>(rows.size());
    Row row{.path = name, .file = link.file, .folder = &folder, .parent = parent, .island = index};
    std::string_view parent_name;
    if (parent != kNone) {
      const Row& outer = rows[parent];
      parent_name = outer.name();
      row.path = outer.path + '/' + name;
      row.group = outer.group;
      row.island = outer.island;
      row.may_stay = outer.may_stay;
    } else {
      row.may_stay = folder.may_be_pinned;
    }
    const bool is_folder = link.file->is_folder();
    if (row.group == kNone) {
      above.is_kept |= rules_.user_keeps(name, is_folder);
      if (is_folder && rules_.is_group(parent_name, name)) row.group = index;
    }
    if (is_folder && row.group == kNone) row.quota = rules_.quota_of(row.path);
    const auto own = model_.quotas.find(row.path);
    if (is_folder && own != model_.quotas.end()) row.quota = own->second;
    if (row.quota == policy::kUnlimited) row.quota = 0;
    above.is_pinned |= link.is_pinned;
    row.unit = row.group;
    row.must_stay = above.is_kept || above.is_pinned ||
                    (row.group == kNone && !is_folder && !above.has_marker &&
                     rules_.default_keeps(parent_name, name));
    row.may_stay |= may_be_kept(name) || link.file->may_be_pinned;
    rows.push_back(std::move(row));
    return above;
  }

  // To the other names of a file, and to the rest of its group or stem.
  void spread_may_stay() {
    for (bool has_spread = true; std::exchange(has_spread, false);) {
      for (const Row& source : rows) {
        if (!source.may_stay) continue;
        for (Row& row : rows) {
          const bool is_tied =
              row.file == source.file || (row.unit != kNone && row.unit == source.unit);
          if (is_tied && !std::exchange(row.may_stay, true)) has_spread = true;
        }
      }
    }
  }

  Model& model_;
  const Rulebook& rules_;
};

bool is_folder_entry(const cache::EntryInfo& entry) {
  return entry.kind == EntryKind::kGroup || entry.kind == EntryKind::kFolder;
}

}  // namespace

Rows rows_of(Model& model) {
  return RowMaker(model).rows;
}

int find_row(const Rows& rows, std::string_view path) {
  const auto found = std::ranges::find(rows, path, &Row::path);
  return found != rows.end() ? static_cast<int>(found - rows.begin()) : kNone;
}

Census::Census(std::shared_ptr<const Rows> names, Daemon& daemon)
    : shared_rows(std::move(names)),
      stats(daemon.stats()),
      entries(daemon.entries(store::kRootInode)),
      entry_of(rows().size(), kNone) {
  for (const cache::EntryInfo& entry : entries) {
    const int first = find_row(rows(), entry.path);
    if (first == kNone || rows()[first].file->is_folder() != is_folder_entry(entry)) {
      fault("an entry is not in the tree", "{}", entry.path);
    }
    for (int row = first; row < rows()[first].end; ++row) {
      if (entry_of[row] != kNone) fault("a name is in two entries", "{}", rows()[row].path);
      entry_of[row] = static_cast<int>(row_of.size());
    }
    row_of.push_back(first);
  }
  // The list does not show where a file with several names is at home, nor all files of a stem.
  for (int row = 0; row < std::ssize(rows()); ++row) {
    const File& file = *rows()[row].file;
    if (!file.has_entry() || (file.names == 1 && entry_of[row] != kNone)) continue;
    const std::vector<cache::EntryInfo> own = daemon.entries(file.number);
    const auto found = own.size() == 1
                           ? std::ranges::find(entries, own[0].path, &cache::EntryInfo::path)
                           : entries.end();
    if (found == entries.end()) {
      fault("a file is not in exactly one entry", "{} is in {}, of which the list has none",
            rows()[row].path, own.size());
    }
    entry_of[row] = static_cast<int>(found - entries.begin());
  }
}

bool Census::is_at_home(int row) const {
  if (entry_of[row] == kNone) return false;
  const int first = row_of[entry_of[row]];
  if (entries[entry_of[row]].kind == EntryKind::kStem)
    return rows()[row].unit == rows()[first].unit;
  return row >= first && row < rows()[first].end;
}

std::string Census::identity_of(int entry) const {
  const cache::EntryInfo& info = entries[entry];
  std::string text = is_folder_entry(info) ? info.path + "/ with" : "";
  for (int row = 0; row < std::ssize(rows()); ++row) {
    if (entry_of[row] == entry && rows()[row].file->has_entry()) text += ' ' + rows()[row].path;
  }
  return fmt::format("[{}{}]", text, info.kept ? ", kept" : "");
}

}  // namespace lrufs::crossings
