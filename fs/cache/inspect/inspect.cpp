#include "fs/cache/inspect/inspect.h"

#include <algorithm>

#include "fs/cache/evict/protection.h"

namespace lrufs::cache {
namespace {

EntryKind kind_of(const Item& entry) {
  if (entry.is_stem) return EntryKind::kStem;
  if (const Directory* folder = as_directory(entry)) {
    return folder->is_group ? EntryKind::kGroup : EntryKind::kFolder;
  }
  return as_node(entry)->is_symlink() ? EntryKind::kSymlink : EntryKind::kFile;
}

void note_rule(const policy::Rules& rules, std::optional<policy::RuleId> rule,
               std::vector<std::string>& found) {
  if (!rule || *rule == policy::kSidecarStem) return;
  std::string text = rules.describe(*rule);
  if (std::ranges::find(found, text) == found.end()) found.push_back(std::move(text));
}

// The rules that match the path or a directory above it, whether or not these exist.
std::vector<std::string> rules_for(policy::Rules& rules, std::string_view path, bool is_directory) {
  std::vector<std::string> found;
  policy::Scope scope = rules.root();
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), name.size() + 1));
    if (path.empty() && !is_directory) {
      const policy::FileVerdict verdict = rules.file(scope, name);
      if (verdict.stem) note_rule(rules, verdict.stem->rule, found);
      for (const auto& rule : {verdict.sidecar, verdict.keep, verdict.split, verdict.atomic,
                               verdict.share, verdict.pointer, verdict.pointee, verdict.tether}) {
        note_rule(rules, rule, found);
      }
    } else {
      const policy::DirectoryVerdict verdict = rules.directory(scope, name);
      for (const auto& rule : {verdict.group, verdict.keep, verdict.split, verdict.quota}) {
        note_rule(rules, rule, found);
      }
      scope = verdict.scope;
    }
  }
  return found;
}

}  // namespace

void begin_catching_up(Parts& parts) {
  parts.inference.poll();
  parts.inference.confirm_additions();
}

bool catch_up(Parts& parts) {
  return parts.inference.step() || parts.regrouper.step() ||
         (parts.remover.is_urgent() && parts.remover.step());
}

Item* EntryWalk::step() {
  if (!std::exchange(has_begun_, true)) begin_catching_up(*parts_);
  if (catch_up(*parts_)) return nullptr;
  if (const Node* top = sweep_ ? nullptr : parts_->tree.find(top_)) sweep_.emplace(*top);
  is_done_ = !sweep_ || sweep_->is_done();
  return is_done_ ? nullptr : sweep_->step(parts_->tree);
}

EntryInfo info_of(Item& entry) {
  const policy::Usage total = share_of(entry).total;
  EntryInfo info{.path = path_of(node_for(entry)),
                 .kind = kind_of(entry),
                 .size = total.bytes,
                 .inodes = total.inodes,
                 .last_used = entry.used_at,
                 .open = is_in_use(entry),
                 .kept = is_protected(entry, Cause::kCleared)};
  if (info.kind == EntryKind::kFolder) info.folder = FolderInference::kind_of(*as_directory(entry));
  return info;
}

std::optional<std::vector<EntryInfo>> next_entries(EntryWalk& walk, const Access& access) {
  if (walk.is_done()) return std::nullopt;
  std::vector<EntryInfo> slice;
  run_slice([&] {
    Item* entry = walk.step();
    if (entry == nullptr) return !walk.is_done();
    if (!access.is_restricted()) {
      slice.push_back(info_of(*entry));
    } else if (auto name = access.name_of(node_for(*entry))) {
      slice.emplace_back(info_of(*entry)).path = std::move(*name);
    }
    return true;
  });
  return slice;
}

Explanation explanation_of(Parts& parts, const std::string& path, const Access& access) {
  Node* node = parts.tree.find(path);
  Explanation explanation{.exists = node != nullptr};
  if (node == nullptr) {
    const auto& removal = explanation.removal = parts.history.find(path, access);
    const bool was_directory = removal && removal->is_directory && removal->path == path;
    explanation.rules = rules_for(parts.rules, path, was_directory);
    return explanation;
  }
  explanation.rules = rules_for(parts.rules, path, node->is_directory());
  explanation.pinned = node->pinned || is_beneath_pin(*node);
  const Node* folder = node->is_directory() ? node : node->parent();
  const Directory* quota = Accounts::quota_at(&folder->directory());
  if (quota != nullptr && access.may_learn(path_of(quota->node()))) {
    explanation.quota = {path_of(quota->node()), parts.accounts.of(*quota).quota()};
  }
  if (Item* entry = entry_of(*node)) {
    explanation.entry = info_of(*entry);
    if (!access.may_learn(explanation.entry->path)) explanation.entry->path = path;
    folder = node_for(*entry).parent();
    if (explanation.entry->folder == FolderKind::kHasMarker) {
      note_rule(parts.rules, parts.inference.marker_of(node_for(*entry)), explanation.rules);
    }
  }
  if (!folder->is_root() && parts.inference.is_on() && !is_whole(folder->directory())) {
    explanation.collection = FolderInference::kind_of(folder->directory());
  }
  return explanation;
}

}  // namespace lrufs::cache
