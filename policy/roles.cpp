#include "policy/roles.h"

namespace lrufs::policy {
namespace {

// A tool keeps a file with a marker's name only to make git stop looking further up.
std::optional<RuleId> marker_in(const Rules& rules, Scope scope, Contents inside) {
  return rules.marker([&](const MarkerName& marker) {
    const NameType type = inside(marker.name);
    if (type != NameType::kFile) return type == NameType::kDirectory;
    return !marker.is_directory && !rules.is_default(rules.file(scope, marker.name).keep);
  });
}

// A clone's .cargo/config.toml is not the user's setting, and would leave the clone standing as a
// shell.
std::optional<RuleId> keep_in(const Rules& rules, const FolderRole& parent,
                              std::optional<RuleId> keep) {
  return parent.holds_settings || !rules.is_default(keep) ? keep : std::nullopt;
}

}  // namespace

FolderRuling classify_folder(const Rules& rules, const FolderRole& parent, std::string_view name,
                             Contents inside) {
  FolderRuling ruling{rules.directory(parent.scope, name)};
  FolderRole& role = ruling.role;
  const bool is_hidden = name.starts_with('.');
  ruling.keep = keep_in(rules, parent, ruling.keep);
  role.scope = ruling.scope;
  role.is_group = ruling.group.has_value();
  role.in_group = parent.in_group || role.is_group;
  role.in_users_group = parent.in_users_group || rules.is_users(ruling.group);
  role.is_value = role.is_group && !is_hidden;
  role.kept = ruling.keep.has_value();
  role.is_split = ruling.split.has_value();
  role.parts_marked = rules.is_users(ruling.split);

  if (!role.in_group && !role.is_split && !role.kept) {
    ruling.marker = marker_in(rules, role.scope, inside);
  }
  role.has_marker = ruling.marker.has_value();
  role.marks_parent = ruling.marker && rules.marks_parent(*ruling.marker);
  role.in_marked = parent.in_marked || role.has_marker;
  // A dot folder with a marker may well be a tool's home, with the settings directly in it.
  role.holds_settings = !(is_hidden ? parent.in_marked : role.in_marked);

  ruling.parts = ruling.split ? ruling.split : ruling.quota;
  if (rules.is_users(ruling.group)) ruling.parts = ruling.group;
  return ruling;
}

FileRole classify_file(const Rules& rules, const FolderRole& parent, std::string_view name,
                       Contents beside) {
  FileRole role{rules.file(parent.scope, name)};
  role.keep = keep_in(rules, parent, role.keep);
  role.is_tag = rules.is_default(role.keep) && name == "CACHEDIR.TAG";

  role.decides_stems = role.series && role.series->marker == name;
  if (role.decides_stems || (role.series && beside(role.series->marker) != NameType::kAbsent)) {
    role.stem = role.series->key;
  }

  // The names that the default rules share are those of flat caches. A user's stem is meant to be
  // the entry.
  if (role.stem && rules.is_users(role.stem->rule)) role.parts = role.stem->rule;
  if (rules.is_users(role.sidecar)) role.parts = role.sidecar;
  if (rules.is_default(role.share)) role.parts = role.share;
  if (role.split) role.parts = role.split;
  role.parts_marked = rules.is_users(role.split);
  role.of_known_tool = rules.is_default(role.share) || (rules.is_default(role.split) && !role.stem);
  return role;
}

}  // namespace lrufs::policy
