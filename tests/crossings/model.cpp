#include "tests/crossings/model.h"

#include <algorithm>

#include "fs/util/clock.h"

namespace lrufs::crossings {

Model::Model() : root_(&add(store::kRootInode, S_IFDIR)) {}

File& Model::add(InodeNumber number, mode_t type) {
  return files_[number] = {.number = number, .type = type & S_IFMT, .changed_after = syncs};
}

File* Model::find(InodeNumber number) {
  const auto found = files_.find(number);
  return found != files_.end() ? &found->second : nullptr;
}

File* Model::find(std::string_view path) {
  File* file = root_;
  while (file != nullptr && !path.empty()) {
    const auto found = file->children.find(take_name(path));
    file = found != file->children.end() ? found->second.file : nullptr;
  }
  return file;
}

void Model::link(File& folder, std::string_view name, Link link) {
  unlink(folder, name);
  folder.children.emplace(name, link);
  ++link.file->names;
  link.file->layout = 0;
  note_change(folder);
  note_change(*link.file);
  ++edition;
}

Link Model::detach(File& folder, std::string_view name) {
  const auto found = folder.children.find(name);
  if (found == folder.children.end()) return {};
  const Link link = folder.children.extract(found).mapped();
  --link.file->names;
  if (link.file->is_folder()) ++layout;
  note_change(folder);
  note_change(*link.file);
  ++edition;
  return link;
}

void Model::unlink(File& folder, std::string_view name) {
  File* file = detach(folder, name).file;
  while (file != nullptr && !file->children.empty()) unlink(*file, file->children.begin()->first);
}

void Model::note_change(File& file) {
  if (std::exchange(file.changed_after, syncs) != syncs) file.versions.clear();
}

void Model::note_edit(File& file) {
  if (!keeps_versions || file.progress == File::Progress::kUnfinished) return;
  note_change(file);
  file.versions.push_back(file.contents);
}

void Model::note_filling(std::string_view path, const std::vector<pid_t>& fillers) {
  constexpr Timestamp kSurelyOneGo = 9 * cache::kSecond;
  for (path = split_path(path).first; !path.empty(); path = split_path(path).first) {
    File* folder = find(path);
    if (folder == nullptr) continue;
    for (const pid_t filler : fillers) {
      if (std::ranges::count(folder->fillers, filler) == 0) folder->fillers.push_back(filler);
    }
    const Timestamp quiet = cache::now() - std::exchange(folder->added_at, cache::now());
    if (quiet < 0 || quiet > kSurelyOneGo) ++folder->goes;
  }
}

std::pair<std::string_view, std::string_view> split_path(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return {{}, path};
  return {path.substr(0, slash), path.substr(slash + 1)};
}

std::string_view take_name(std::string_view& path) {
  const std::string_view name = path.substr(0, path.find('/'));
  path.remove_prefix(std::min(path.size(), name.size() + 1));
  return name;
}

bool is_within(std::string_view path, std::string_view folder) {
  return folder.empty() ||
         (path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/'));
}

}  // namespace lrufs::crossings
