#include "fs/cache/inspect/explain.h"

#include <algorithm>
#include <filesystem>

#include "fs/cache/inspect/inspect.h"

namespace lrufs::cache {
namespace {

// Gathers the rules that take effect, each once.
class RuleFinder {
 public:
  explicit RuleFinder(const Parts& parts) : rules_(parts.rules), tree_(parts.tree) {}

  // On the path and on the directories above it, whether or not these exist.
  void add_for(const std::filesystem::path& path, bool is_directory) {
    policy::FolderRole role = policy::root_role(rules_);
    Node* folder = &tree_.root();
    const auto contents = [&](std::string_view name) {
      return folder != nullptr ? tree_.contents_of(*folder)(name) : policy::NameType::kAbsent;
    };
    for (const std::filesystem::path& name : is_directory ? path : path.parent_path()) {
      const Link* link = folder != nullptr ? tree_.find(Place{*folder, name.native()}) : nullptr;
      folder = link != nullptr && link->node->is_directory() ? link->node : nullptr;
      const policy::FolderRuling ruling = classify_folder(rules_, role, name.native(), contents);
      const bool is_marked = folder != nullptr && entry_of(*folder) == folder &&
                             kind_of(folder->directory()) == FolderKind::kHasMarker;
      const bool is_in_entry = folder != nullptr && entry_of(*folder) != nullptr;
      add({ruling.group, is_marked ? ruling.marker : std::nullopt, ruling.quota,
           is_in_entry || ruling.role.in_group ? std::nullopt : ruling.split});
      if (is_marked && !ruling.marker) add_marking(folder->directory());
      // A `keep` further down may exempt the name, except in a group.
      if (ruling.group || (is_directory && name == path.filename())) add({ruling.keep});
      role = ruling.role;
    }
    if (is_directory) return;
    const policy::FileRole file = classify_file(rules_, role, path.filename().native(), contents);
    const bool is_in_entry = folder != nullptr && entry_of(*folder) != nullptr;
    add({file.stem ? std::optional(file.stem->rule) : std::nullopt, file.sidecar, file.keep,
         is_in_entry ? std::nullopt : file.split, file.atomic, file.share, file.pointer,
         file.pointee, file.tether});
  }

  // The marker that a subfolder gives it.
  void add_marking(const Directory& folder) {
    for (const Link* link : folder.children) {
      if (!link->node->is_directory() || !link->node->directory().role().marks_parent) continue;
      const auto inside = tree_.contents_of(*link->node);
      return add({classify_folder(rules_, folder.role(), link->name(), inside).marker});
    }
  }

  // One that shows the folder to be a collection by something in it, if a short search finds it.
  void add_parting(const Directory& top) {
    int names_left = 4096;
    for (std::vector pending{&top}; !pending.empty();) {
      const Directory& folder = *pending.back();
      pending.pop_back();
      for (const Link* link : folder.children) {
        const std::optional<policy::RuleId> rule = parting_rule_of(*link);
        if (rule || --names_left == 0) return add({rule});
        const Directory* inner = as_directory(*link->node);
        if (inner != nullptr && !is_whole(*inner) && !inner->role().in_group)
          pending.push_back(inner);
      }
    }
  }

  std::vector<std::string> take() { return std::move(found_); }

 private:
  [[nodiscard]] std::optional<policy::RuleId> parting_rule_of(const Link& link) const {
    const policy::FolderRole& parent = link.parent->directory().role();
    if (!link.node->is_directory()) {
      return classify_file(rules_, parent, link.name(), tree_.contents_of(*link.parent)).parts;
    }
    const policy::FolderRuling ruling =
        classify_folder(rules_, parent, link.name(), tree_.contents_of(*link.node));
    return ruling.role.is_value ? ruling.group : ruling.parts;
  }

  void add(std::initializer_list<std::optional<policy::RuleId>> rules) {
    for (const std::optional<policy::RuleId>& rule : rules) {
      if (!rule || *rule == policy::kSidecarStem) continue;
      std::string text = rules_.describe(*rule);
      if (std::ranges::count(found_, text) == 0) found_.push_back(std::move(text));
    }
  }

  const policy::Rules& rules_;
  const Tree& tree_;
  std::vector<std::string> found_;
};

// A folder that is being filled holds all that is in it.
std::vector<Holder> holders_of(const Parts& parts, const Item& item, const Access& access) {
  std::vector<Holder> holders;
  for (const Item* at = &item; at != nullptr; at = above(*at)) {
    for (const ProcessTable::Visit& visit : parts.table.visits_to(*at)) {
      if (!is_entry(*at) && !(visit.fills && is_being_filled(*at))) continue;
      const int pid = access.is_restricted() ? 0 : std::max(visit.process, 0);
      if (std::ranges::count(holders, pid, &Holder::pid) == 0) holders.push_back({pid});
    }
  }
  return holders;
}

}  // namespace

Explanation explanation_of(const Parts& parts, const std::string& path, const Access& access) {
  Node* node = parts.tree.find(path);
  Explanation explanation{.exists = node != nullptr};
  RuleFinder rules(parts);
  if (node == nullptr) {
    const auto& removal = explanation.removal = parts.history.find(path, access);
    rules.add_for(path, removal && removal->is_directory && removal->path == path);
    explanation.rules = rules.take();
    return explanation;
  }
  rules.add_for(path, node->is_directory());
  explanation.pinned = node->facts->pinned || is_beneath_pin(*node);
  Directory* folder = node->is_directory() ? &node->directory() : folder_of(*node);
  const Directory* quota = Accounts::quota_at(folder);
  if (quota != nullptr && access.may_learn(path_of(quota->node()))) {
    explanation.quota = {path_of(quota->node()), quota->facts->quota};
  }
  Item* entry = entry_of(*node);
  if (entry != nullptr) {
    explanation.entry = info_of(*entry);
    if (!access.may_learn(explanation.entry->path)) explanation.entry->path = path;
    if (const std::string home = path_of(*node); home != path && access.may_learn(home)) {
      rules.add_for(home, node->is_directory());
    }
    if (explanation.entry->folder && explanation.entry->folder != FolderKind::kHasMarker) {
      explanation.growth = as_directory(*entry)->facts->growth.ended(explanation.entry->size);
    }
    folder = folder_of(*entry);
  }
  explanation.holders = holders_of(parts, entry != nullptr ? *entry : *node, access);
  if (folder != nullptr && folder->parent() != nullptr && parts.inference.is_on() &&
      !is_whole(*folder)) {
    explanation.collection = kind_of(*folder);
    const bool is_ruled = explanation.collection == FolderKind::kSplitByRule ||
                          explanation.collection == FolderKind::kOfGroups;
    if (is_ruled && !folder->role().is_split && !folder->facts->has_quota())
      rules.add_parting(*folder);
  }
  explanation.rules = rules.take();
  return explanation;
}

}  // namespace lrufs::cache
