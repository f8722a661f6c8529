#include <fcntl.h>

#include "tests/crossings/cache_driver.h"
#include "tests/crossings/fault.h"

// The calls on names, each after the checks that the kernel makes by itself.
namespace lrufs::crossings {

using cache::NodeInfo;

std::optional<CacheDriver::Place> CacheDriver::resolve(std::string_view path) {
  Place place{.inode = &daemon_.kernel().root()};
  while (!path.empty()) {
    if (place.inode == nullptr || !S_ISDIR(place.inode->attributes.mode)) return std::nullopt;
    place.folder = place.inode;
    place.name = take_name(path);
    place.inode = look_up(*place.folder, place.name);
  }
  if (place.inode != nullptr) place.file = model_.find(place.inode->number);
  return place;
}

CacheDriver::Inode* CacheDriver::look_up(Inode& folder, std::string_view name) {
  if (Inode* cached = FakeKernel::cached(folder, name)) return cached;
  const auto found = daemon_.call<std::optional<NodeInfo>>([&](const auto& reply) {
    cache().lookup(folder.number, name, caller(operation_.process), reply);
  });
  File& known = *model_.find(folder.number);
  const auto expected = known.children.find(name);
  if (!found || !*found) {
    if (expected == known.children.end()) return nullptr;
    if (watches_) fault("a name is gone between operations", "{}", name);
    expected->second.file->is_lost = true;
    model_.unlink(known, name);
    return nullptr;
  }
  if (expected == known.children.end() || expected->second.file->number != (*found)->number) {
    fault("a name has come back", "{}", name);
  }
  Inode& inode = daemon_.kernel().take(**found);
  daemon_.kernel().add_name(folder, name, inode);
  return &inode;
}

std::optional<CacheDriver::Place> CacheDriver::resolve_to_change(std::string_view path) {
  const std::optional<Place> place = resolve(path);
  if (!place || place->folder == nullptr) return std::nullopt;
  const store::Attributes& folder = place->folder->attributes;
  const uid_t user = caller(operation_.process).uid;
  return user == 0 || user == folder.uid || (folder.mode & S_IWOTH) != 0 ? place : std::nullopt;
}

void CacheDriver::add_name(const Place& place, std::string_view path, const NodeInfo& info) {
  daemon_.kernel().add_name(*place.folder, place.name, daemon_.kernel().take(info));
  model_.link(folder_of(place), place.name, {model_.find(info.number)});
  if (watches_) model_.note_filling(std::string(path) + "/.", {pids_[operation_.process]});
}

void CacheDriver::remove_name(const Place& place, std::string_view path) {
  daemon_.kernel().drop_name(*place.folder, place.name);
  model_.unlink(folder_of(place), place.name);
  if (place.file->names > 0) return;
  place.file->last_folder = split_path(path).first;
  place.file->layout = model_.layout;
}

void CacheDriver::make(mode_t type) {
  const auto place = resolve_to_change(operation_.path.view());
  if (!place || place->inode != nullptr) return;
  const cache::NewNode what{.mode = type | 0777, .target = std::string(operation_.other.view())};
  const auto made = daemon_.call<NodeInfo>([&](const auto& reply) {
    cache().make(place->full_name(), what, caller(operation_.process), reply);
  });
  if (!works(made)) return;
  File& file = model_.add(made->number, type);
  file.contents = what.target;
  file.lacks_a_part = lost_folders_.contains(operation_.path.view());
  add_name(*place, operation_.path.view(), *made);
}

void CacheDriver::link(Inode& inode, File& file, std::string_view path) {
  const auto place = resolve_to_change(path);
  if (!place || place->inode != nullptr || file.is_folder()) return;
  const auto info = cache().attributes(file.number, std::nullopt);
  if (!info || (info->links == 0 && !file.may_get_name)) return;
  const auto linked = daemon_.call<NodeInfo>([&](const auto& reply) {
    cache().link(inode.number, place->full_name(), caller(operation_.process), reply);
  });
  if (!works(linked, &file)) return;
  file.may_get_name = false;
  add_name(*place, path, *linked);
}

void CacheDriver::remove() {
  const auto place = resolve_to_change(operation_.path.view());
  if (!place || place->inode == nullptr) return;
  if (works(daemon_.call([&](const auto& reply) { cache().remove(place->full_name(), reply); }))) {
    if (watches_ && !place->file->children.empty()) fault("a full folder is removed", "by rmdir");
    remove_name(*place, operation_.path.view());
  }
}

void CacheDriver::rename(cache::Rename how) {
  const std::string_view path = operation_.path.view();
  const std::string_view other = operation_.other.view();
  const auto from = resolve_to_change(path);
  const auto to = resolve_to_change(other);
  if (!from || !to || from->inode == nullptr || from->inode == to->inode) return;
  if (is_within(path, other) || is_within(other, path)) return;
  const bool replaces = how == cache::Rename::kReplace && to->inode != nullptr;
  if (how == cache::Rename::kExchange && to->inode == nullptr) return;
  if (replaces && from->file->is_folder() != to->file->is_folder()) return;
  if (!works(daemon_.call([&](const auto& reply) {
        cache().rename(from->full_name(), to->full_name(), how, caller(operation_.process), reply);
      }))) {
    return;
  }

  if (to->file != nullptr) {  // either may take the other's place in a stem
    to->file->is_condemned = from->file->is_condemned |= to->file->is_condemned;
  }
  if (replaces) {
    from->file->may_be_pinned |= to->file->may_be_pinned;
    remove_name(*to, other);
  }
  FakeKernel::swap_names(*from->folder, from->name, *to->folder, to->name);
  const auto arrive = [&](const Place& place, std::string_view at, Link link) {
    model_.link(folder_of(place), place.name, link);
    if (!watches_) return;
    model_.note_filling(at, link.file->fillers);
    model_.note_filling(at, {pids_[operation_.process]});
  };
  const Link source = model_.detach(folder_of(*from), from->name);
  if (how == cache::Rename::kExchange) arrive(*from, path, model_.detach(folder_of(*to), to->name));
  arrive(*to, other, source);
}

void CacheDriver::change_attributes() {
  const auto place = resolve(operation_.path.view());
  if (!place || place->inode == nullptr || place->folder == nullptr) return;
  File& file = *place->file;
  cache::Caller who = caller(operation_.process);
  cache::AttributeChanges wanted;
  if (operation_.verb == Verb::kTruncate) {
    if (!file.is_regular()) return;
    wanted.size = operation_.amount;
    subject_ = &file;
  } else if (operation_.verb == Verb::kTouch) {
    wanted.atime = wanted.mtime = cache::now();
  } else {
    if (!file.is_folder()) return;
    wanted = {.mode = 0755, .uid = std::exchange(who.uid, 0)};
  }
  const auto changed = daemon_.call<NodeInfo>(
      [&](const auto& reply) { cache().set_attributes(file.number, {}, wanted, who, reply); });
  if (changed) place->inode->attributes = changed->attributes;
  if (!wanted.size) {
    works(changed);
  } else if (changes(changed.map([](const NodeInfo& /*info*/) {}), file)) {
    set_size(file, *wanted.size);
    file.counted = file.size();
  }
}

void CacheDriver::read_link() {
  const auto place = resolve(operation_.path.view());
  if (!place || place->inode == nullptr || !place->file->is_symlink()) return;
  const auto target = daemon_.call<std::string_view, std::string>(
      [&](const auto& reply) {
        cache().read_link(place->inode->number, caller(operation_.process), reply);
      },
      [](const auto& text) { return text.map([](auto view) { return std::string(view); }); });
  if (works(target) && *target != place->file->contents) {
    fault("a symlink's target is wrong", "{}", *target);
  }
}

void CacheDriver::list() {
  const auto place = resolve(operation_.path.view());
  if (!place || place->inode == nullptr || !place->file->is_folder()) return;
  const auto names = names_in(place->inode->number);
  for (const auto& [name, info] : names) {
    const auto known = place->file->children.find(name);
    if (known == place->file->children.end() || known->second.file->number != info.number) {
      fault("a listing has a wrong name", "{}", name);
    }
    daemon_.kernel().add_name(*place->inode, name, daemon_.kernel().take(info));
  }
  if (watches_ && names.size() != place->file->children.size()) {
    fault("a listing lacks a name", "it has {}", names.size());
  }
}

// The caller owes the cache a `forget` for each. It asks for three names at a time.
std::map<std::string, NodeInfo> CacheDriver::names_in(InodeNumber folder) {
  std::map<std::string, NodeInfo> names;
  const auto handle = cache().open_directory(folder);
  if (!works(handle)) return names;
  std::uint64_t after = cache::kDotDotCookie;
  for (int room = 0; room == 0;) {
    room = 3;
    works(cache().list(*handle, after, [&](auto name, const NodeInfo& info, std::uint64_t cookie) {
      if (room == 0) return false;
      if (!names.emplace(name, info).second) fault("a listing has a name twice", "{}", name);
      after = cookie;
      --room;
      return true;
    }));
  }
  cache().release_directory(*handle);
  cache().end_iteration();
  return names;
}

}  // namespace lrufs::crossings
