#include <fcntl.h>
#include <fmt/ranges.h>

#include "tests/crossings/cache_driver.h"
#include "tests/crossings/fault.h"
#include "tests/crossings/oracle.h"

// Remounts, reloads and crashes.
namespace lrufs::crossings {

void CacheDriver::restart() {
  if (operation_.verb == Verb::kRemount) {
    const Operation remount = std::exchange(operation_, {.verb = Verb::kClose});
    for (Descriptor& each : descriptors_) stop_waiting(each);
    for (Descriptor& each : descriptors_) {
      subject_ = each.file;
      close(each);
      end_step();
    }
    subject_ = nullptr;
    operation_ = remount;
  }
  std::vector<std::string> before = watches_ ? identities() : std::vector<std::string>();
  const std::size_t names = rows()->size();
  operation_.verb == Verb::kRemount ? daemon_.unmount() : daemon_.suspend();
  take_answers();

  const bool is_same = operation_.amount == kAtEnd && operation_.flags == 0;
  if (operation_.amount != kAtEnd) model_.rulebook.rules = static_cast<Themes>(operation_.amount);
  setup_.lirs = setup_.lirs != (operation_.flags != 0);
  if (!is_same) {
    daemon_.choose(model_.rulebook.rules, setup_.lirs);
    ++model_.edition;
    ++model_.layout;
  }
  daemon_.start();
  daemon_.settle();
  sync_folder();
  if (!watches_) return;

  audit();
  if (!is_same || rows()->size() != names) return;
  std::vector<std::string> after = identities();
  const auto differs = [&](std::string_view kind) {
    if (before != after) fault(kind, "{} became {}", fmt::join(before, " "), fmt::join(after, " "));
  };
  const bool is_reordered = !std::ranges::is_permutation(before, after);
  if (is_reordered) differs("a restart changes the entries");
  if (!daemon_.processes().is_any_running() && !setup_.hides_last_process) {
    // Those that are kept stand in no line.
    const auto is_kept = [](const std::string& entry) { return entry.ends_with("kept]"); };
    std::erase_if(before, is_kept);
    std::erase_if(after, is_kept);
    differs("a restart changes the order");
  }
}

void CacheDriver::crash() {
  for (Descriptor& each : descriptors_) {
    if (each.state == Descriptor::State::kPath) detach(each);
    stop_waiting(each);
  }
  if (watches_) audit();
  const std::shared_ptr<const Rows> before = rows();
  for (const auto& all : {before, synced_rows_}) {
    for (const Row& row : *all) {
      const bool is_unfinished = row.file->progress != File::Progress::kFinished;
      if (is_unfinished || !model_.is_synced(*row.file)) condemn_around(*row.file, *all);
    }
  }
  for (File* file : model_.open_files) file->is_lost |= file->progress != File::Progress::kFinished;
  daemon_.kill();
  for (Descriptor& each : descriptors_) {
    if (!setup_.keep_alive && each.state != Descriptor::State::kClosed) detach(each);
  }
  daemon_.start();
  daemon_.settle();
  check_descriptors_after_crash();
  daemon_.settle();

  std::map<std::string, InodeNumber> tree;
  find_tree(store::kRootInode, "", tree);
  std::vector<bool> is_gone;
  for (const Row& row : *before) {
    const auto found = tree.find(row.path);
    is_gone.push_back(found == tree.end() || found->second != row.file->number);
    if (!setup_.keep_alive || !row.file->is_folder()) continue;
    row.file->lacks_a_part |= row.file->is_condemned;
    if (is_gone.back()) lost_folders_.insert(row.path);
  }
  if (watches_) {
    check_loss({operation_, {}, *census_, *before, is_gone, was_pressed_}, model_,
               daemon_.processes());
  }
  adopt_tree(tree);
  check_cached_names(daemon_.kernel().root(), model_.root());
  sync_folder();
  census_.reset();
}

// Each fails if its file or edits were lost, and goes on if not.
void CacheDriver::check_descriptors_after_crash() {
  for (Descriptor& each : descriptors_) {
    if (each.state == Descriptor::State::kClosed) continue;
    const File& file = *each.file;
    const cache::HandleId handle = each.opened.handle;
    if (file.is_folder()) {
      cache().release_directory(handle);
    } else if (read(handle)) {
      check_contents(each);
      continue;
    } else if (watches_ && model_.is_synced(file) && !file.is_lost && !file.is_condemned) {
      fault("a crash has lost a descriptor", "though all of its file was synced");
    } else {
      cache().release(handle);
    }
    detach(each);
  }
}

void CacheDriver::find_tree(InodeNumber folder, const std::string& path,
                            std::map<std::string, InodeNumber>& tree) {
  for (const auto& [name, info] : names_in(folder)) {
    tree[path + name] = info.number;
    if (S_ISDIR(info.attributes.mode)) find_tree(info.number, path + name + '/', tree);
    cache().forget(info.number, 1);
  }
}

void CacheDriver::adopt_tree(const std::map<std::string, InodeNumber>& tree) {
  std::map<std::string, Link> links;
  std::set<File*> seen;
  for (const auto& [path, number] : tree) {
    File* file = model_.find(number);
    if (file == nullptr) fault("a crash has made up a file", "{}", path);
    const File* folder = model_.find(split_path(path).first);
    const bool is_pinned = model_.find(path) == file && model_.is_synced(*file) &&
                           folder->children.find(split_path(path).second)->second.is_pinned;
    links[path] = {file, is_pinned};
    if (file->is_regular() && seen.insert(file).second) adopt_contents(*file, path);
  }
  File& root = model_.root();
  while (!root.children.empty()) model_.unlink(root, root.children.begin()->first);
  for (const auto& [path, link] : links) {
    model_.link(*model_.find(split_path(path).first), split_path(path).second, link);
  }
  for (File* file : model_.open_files) file->counted = 0;
  ++model_.layout;
}

void CacheDriver::adopt_contents(File& file, std::string_view path) {
  if (file.opens > 0 && !file.is_lost) return;  // it has been read through its descriptor
  const auto is_own = [&](const Descriptor& each) { return each.file == &file; };
  const auto own = std::ranges::find_if(descriptors_, is_own);
  Result<std::string> bytes;
  if (own != descriptors_.end()) {
    bytes = read(own->opened.handle);
  } else {
    const auto opened = daemon_.call<cache::Opened>([&](const auto& reply) {
      cache().open(file.number, O_RDONLY | O_NOATIME, {}, reply, [](cache::Ticket /*ticket*/) {});
    });
    bytes = opened.and_then([&](const cache::Opened& each) { return read(each.handle); });
    if (opened) cache().release(opened->handle);
  }
  if (!bytes) fault("a file cannot be read after a crash", "{}", path);
  const bool is_latest = *bytes == file.contents && file.progress != File::Progress::kUnfinished;
  if (!is_latest && (model_.is_synced(file) || std::ranges::count(file.versions, *bytes) == 0)) {
    fault("a crash leaves bytes that were never finished", "{} has {}", path, bytes->size());
  }
  file.contents = *bytes;
  file.progress = File::Progress::kFinished;
  file.is_lost = file.is_rejected = file.is_new = false;
}

}  // namespace lrufs::crossings
