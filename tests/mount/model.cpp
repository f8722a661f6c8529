#include "tests/mount/model.h"

#include <algorithm>
#include <cerrno>

namespace lrufs::test {

std::vector<Model::Entry> Model::entries() const {
  std::map<std::string, Entry> groups;
  for (const auto& [group, use] : groups_) groups[group] = {.group = group, .use = use};
  std::map<FilePtr, Entry> singles;
  for (const auto& [path, file] : files_) {
    const bool grouped = is_grouped(path);
    Entry& entry = grouped ? groups.at(folder_of(path)) : singles[file];
    entry.paths.push_back(path);
    entry.size = file->value.size() + (grouped ? entry.size : 0);
    entry.open = entry.open || file->opens > 0;
    entry.kept = is_kept(path);
    if (limits_.quotas.contains(folder_of(path))) entry.quota = folder_of(path);
    if (!grouped) entry.use = file->use;
  }
  std::vector<Entry> all;
  all.reserve(groups.size() + singles.size());
  for (const auto& [group, entry] : groups) all.push_back(entry);
  for (const auto& [file, entry] : singles) all.push_back(entry);
  std::ranges::sort(all, {}, &Entry::use);
  return all;
}

std::size_t Model::size(const std::string& quota) const {
  std::size_t total = 0;
  for (const Entry& entry : entries()) {
    if (quota.empty() || entry.quota == quota) total += entry.size;
  }
  return total;
}

void Model::use(const std::string& path) {
  (is_grouped(path) ? groups_.at(folder_of(path)) : files_.at(path)->use) = ++clock_;
}

int Model::put(const std::string& path, const std::string& value) {
  files_.try_emplace(path, std::make_shared<File>()).first->second->value.clear();
  const int error = edit(path, value);
  if (error != 0) drop(entry_of(path));
  return error;
}

int Model::link(const std::string& from, const std::string& to) {
  const FilePtr file = files_.at(from);
  if (const int error = check_quota(folder_of(to), *file, file->value.size())) return error;
  files_[to] = file;
  use(to);
  evict_around(*file);
  return 0;
}

int Model::move(const std::string& from, const std::string& to) {
  const FilePtr file = files_.at(from);
  const FilePtr replaced = files_.contains(to) ? files_.at(to) : std::make_shared<File>();
  if (file == replaced) return 0;
  if (const int error = check_quota(folder_of(to), *file, file->value.size())) return error;
  const std::uint64_t last_use = entry_of(from).use;
  if (!is_grouped(to)) {
    file->use = last_use;
  } else if (folder_of(from) != folder_of(to)) {
    const std::size_t rest = size_of_folder(folder_of(to)) - replaced->value.size();
    if (rest + file->value.size() > limits_.entry_size) return EFBIG;
    groups_.at(folder_of(to)) = std::max(groups_.at(folder_of(to)), last_use);
  }
  files_.erase(from);
  files_[to] = file;
  evict_around(*file);
  return 0;
}

void Model::make_group(const std::string& folder) {
  groups_[folder] = ++clock_;
  evict();
}

int Model::move_folder(const std::string& from, const std::string& to) {
  if (is_grouped(to) && size_of_folder(from) > limits_.entry_size) return EFBIG;
  std::uint64_t last_use = is_grouped(from) ? groups_.at(from) : 0;
  for (const auto& [path, file] : std::map(files_)) {
    if (folder_of(path) != from) continue;
    if (is_grouped(from)) file->use = last_use;
    last_use = std::max(last_use, file->use);
    files_.erase(path);
    files_[to + path.substr(from.size())] = file;
  }
  groups_.erase(from);
  if (is_grouped(to)) groups_[to] = last_use;
  evict();
  return 0;
}

Model::Entry Model::entry_of(const std::string& path) const {
  const std::vector<Entry> all = entries();
  return *std::ranges::find_if(
      all, [&](const Entry& entry) { return std::ranges::count(entry.paths, path) > 0; });
}

std::size_t Model::size_of_folder(const std::string& folder) const {
  std::size_t total = 0;
  for (const auto& [path, file] : files_)
    total += folder_of(path) == folder ? file->value.size() : 0;
  return total;
}

int Model::edit(const std::string& path, const std::string& value) {
  use(path);
  File& file = *files_.at(path);
  if (entry_of(path).size - file.value.size() + value.size() > limits_.entry_size) return EFBIG;
  if (const int error = check_quota(entry_of(path).quota, file, value.size())) return error;

  ++file.opens;
  std::size_t held = 0;
  for (const Entry& entry : entries()) held += entry.open || entry.kept ? entry.size : 0;
  const bool fits = held - file.value.size() + value.size() <= limits_.size;
  if (fits) {
    file.value = value;
    evict();
  }
  --file.opens;
  return fits ? 0 : ENOSPC;
}

int Model::check_quota(const std::string& quota, const File& file, std::size_t size) const {
  if (!limits_.quotas.contains(quota)) return 0;
  if (size > limits_.quotas.at(quota)) return EFBIG;
  for (const Entry& entry : entries()) {
    if (entry.quota == quota && entry.open && files_.at(entry.paths.front()).get() != &file) {
      size += entry.size;
    }
  }
  return size > limits_.quotas.at(quota) ? ENOSPC : 0;
}

void Model::drop(const Entry& entry) {
  for (const std::string& path : entry.paths) files_.erase(path);
  groups_.erase(entry.group);
}

void Model::evict_oldest(const std::string& quota) {
  const std::vector<Entry> line = entries();
  const Entry& oldest = *std::ranges::find_if(line, [&](const Entry& entry) {
    return !entry.kept && (quota.empty() || entry.quota == quota);
  });
  if (oldest.open) {
    use(oldest.paths.front());
  } else {
    drop(oldest);
  }
}

void Model::evict() {
  for (const auto& [folder, quota] : limits_.quotas) {
    while (size(folder) > quota) evict_oldest(folder);
  }
  while (size() > limits_.size) evict_oldest({});
  while (entries().size() > limits_.entries) evict_oldest(payer());
}

std::string Model::payer() const {
  const std::vector<Entry> line = entries();
  if (std::ranges::find(line, false, &Entry::kept)->quota.empty()) return {};
  std::string largest;
  std::ptrdiff_t most = 0;
  for (const auto& [folder, quota] : limits_.quotas) {
    const auto can_pay = [&](const Entry& entry) { return entry.quota == folder && !entry.open; };
    const std::ptrdiff_t count = std::ranges::count(line, folder, &Entry::quota);
    if (count > most && std::ranges::any_of(line, can_pay))
      std::tie(largest, most) = std::tie(folder, count);
  }
  return largest;
}

void Model::evict_around(File& spared) {
  ++spared.opens;
  evict();
  --spared.opens;
}

}  // namespace lrufs::test
