#include "tests/crossings/generator.h"

#include <fcntl.h>

#include <algorithm>

namespace lrufs::crossings {
namespace {

void add_words(std::string_view words, std::vector<std::string_view>& list) {
  while (!words.empty()) {
    list.push_back(words.substr(0, words.find(' ')));
    words.remove_prefix(std::min(words.size(), list.back().size() + 1));
  }
}

std::string joined_path(const std::string& folder, std::string_view name) {
  return folder.empty() ? std::string(name) : folder + '/' + std::string(name);
}

}  // namespace

Generator::Generator(std::uint64_t seed, Pace pace, bool restarts)
    : random_(seed), setup_{.pace = pace, .restarts = restarts} {
  choose_setup();
  choose_names();
  choose_weights();
}

void Generator::choose_setup() {
  const auto rarity = one_of<std::uint64_t>({2, 4, 4, 8});
  for (const ThemeText& each : all_themes()) {
    if (one_in(each.theme == kQuota ? 3 : rarity)) setup_.names |= each.theme;
  }
  setup_.rules = one_in(4) ? other_rules() : setup_.names | kDefaults;
  setup_.keep_alive = setup_.restarts && !one_in(3);
  setup_.lirs = one_in(3);
  setup_.hides_last_process = one_in(8);
  if (one_in(2)) setup_.steps_per_slice = one_of({1, 2, 5});
  setup_.limits = {limit(Limit::kSize), limit(Limit::kEntries), limit(Limit::kInodes),
                   limit(Limit::kEntrySize), limit(Limit::kAge)};
  usual_size_ = one_of<std::uint64_t>({60, 200, 200, 500});
  if (one_in(16)) {  // files of several blocks
    usual_size_ *= 100;
    setup_.limits.max_size = 100'000;
    setup_.limits.max_entry_size = policy::kUnlimited;
  }
}

void Generator::choose_names() {
  for (const ThemeText& each : all_themes()) {
    if ((setup_.names & each.theme) == 0) continue;
    add_words(each.files, file_names_);
    add_words(each.folders, folder_names_);
  }
}

void Generator::choose_weights() {
  std::uint64_t sum = 0;
  for (const VerbText& each : all_verbs()) {
    const bool is_basic = each.verb == Verb::kOpen || each.verb == Verb::kClose;
    std::uint64_t weight = std::uint64_t{each.weight} * (is_basic ? 2 : one_of({0, 1, 2, 2, 2, 6}));
    if (each.verb >= Verb::kSyncFolder && !setup_.restarts) weight = 0;
    // These wait for other threads, which takes as long as a hundred calls.
    const bool is_slow = each.verb >= Verb::kPin || each.verb == Verb::kSync;
    if (is_slow && !setup_.restarts && setup_.pace == Pace::kHurried) weight /= 4;
    if (is_slow && setup_.restarts && each.verb < Verb::kSyncFolder) weight *= 3;
    weights_.push_back(sum += weight);
  }
}

Operation Generator::next(Model& model, Slots open, Slots writing) {
  model_ = &model;
  open_ = open;
  writing_ = writing;
  for (;;) {
    while (planned_.empty()) {
      const auto chosen = std::ranges::upper_bound(weights_, below(weights_.back()));
      add(all_verbs()[chosen - weights_.begin()].verb);
    }
    const Operation operation = planned_.front();
    planned_.pop_front();
    if (may_apply(operation)) return operation;
  }
}

bool Generator::may_apply(const Operation& operation) const {
  if (operation.verb < Verb::kReopen) return open_[operation.slot];
  const bool needs_name = operation.verb > Verb::kOpen && operation.verb < Verb::kList;
  return !needs_name || !operation.path.view().empty();
}

void Generator::add(Verb verb) {
  using enum Verb;
  Operation next{.verb = verb, .process = static_cast<int>(below(kProcesses))};
  if (verb < kOpen) {
    if (open_.none()) return;
    next.slot = slot(true);
  }
  switch (verb) {
    case kWrite:
      for (int tries = 0; tries < 3 && !writing_[next.slot]; ++tries) next.slot = slot(true);
      next.offset = one_in(5) ? size() : kAtEnd;
      [[fallthrough]];
    case kAllocate:
      next.amount = size() + 1;
      break;
    case kResize:
      next.amount = size();
      break;
    case kReopen:
      next.amount = std::exchange(next.slot, slot(false));
      next.flags = open_flags() & ~O_CREAT;
      break;
    case kOpen:
      return add_open(next);
    case kTruncate:
      next.path = {old_path(Want::kFile)};
      next.amount = size();
      break;
    case kMakeFolder:
      if (one_in(2)) return add_job(next.process, new_path(Want::kFolder));
      next.path = {new_path(Want::kFolder)};
      break;
    case kSymlink:
      next.other = {"/cache/" + old_path(Want::kAny)};
      [[fallthrough]];
    case kLinkOpen:
    case kMakeFifo:
      next.path = {new_path(Want::kFile)};
      break;
    case kLink:
      next.path = {old_path(Want::kFile)};
      next.other = {new_path(Want::kFile)};
      break;
    case kRename: {
      const Want want = one_in(3) ? Want::kFolder : Want::kFile;
      next.path = {old_path(want)};
      next.other = {new_path(want)};
      break;
    }
    case kExchange:
      next.other = {old_path(Want::kAny)};
      [[fallthrough]];
    case kRemove:
    case kTouch:
    case kReadLink:
    case kPin:
    case kUnpin:
    case kLook:
      next.path = {old_path(Want::kAny)};
      break;
    case kSetQuota:
      next.amount = one_of<std::uint64_t>({100, 300, 500, policy::kUnlimited});
      [[fallthrough]];
    case kGiveAway:
    case kList:
    case kClear:
      next.path = {old_path(Want::kFolder)};
      break;
    case kSleep:
    case kStepBack:
      next.amount = one_of<std::uint64_t>({300, 3000, 11'000, 11'000, 11'000, 70'000});
      break;
    case kSetLimit:
      next.flags = static_cast<int>(below(5));
      next.amount = limit(static_cast<Limit>(next.flags));
      break;
    case kRemount:
    case kReload:
      next.amount = one_in(4) ? other_rules() : kAtEnd;
      next.flags = one_in(10) ? 1 : 0;
      break;
    default:
      break;
  }
  planned_.push_back(next);
}

void Generator::add_open(Operation open) {
  if (one_in(3)) return add_put(open.process, new_path(Want::kFile));
  open.slot = slot(false);
  if (open_[open.slot]) planned_.push_back({.verb = Verb::kClose, .slot = open.slot});
  open.flags =
      one_in(6) ? one_of({O_PATH, O_PATH, O_TMPFILE | O_WRONLY, O_DIRECTORY}) : open_flags();
  if ((open.flags & O_DIRECTORY) != 0) {
    open.path = {old_path(Want::kFolder)};
  } else {
    open.path = {(open.flags & O_CREAT) != 0 ? new_path(Want::kFile) : old_path(Want::kFile)};
  }
  planned_.push_back(open);
  if (open.flags == O_PATH && one_in(2)) {
    planned_.push_back({.verb = Verb::kRemove, .process = open.process, .path = open.path});
  } else if ((open.flags & O_ACCMODE) != O_RDONLY && one_in(2)) {
    planned_.push_back(
        {.verb = Verb::kWrite, .slot = open.slot, .amount = size() + 1, .offset = kAtEnd});
  }
}

void Generator::add_put(int process, const std::string& path) {
  const int used = slot(false);
  if (open_[used]) planned_.push_back({.verb = Verb::kClose, .slot = used});
  planned_.push_back({.verb = Verb::kOpen,
                      .process = process,
                      .slot = used,
                      .flags = O_WRONLY | O_CREAT | O_TRUNC,
                      .path = {path}});
  if (!one_in(8)) {
    planned_.push_back(
        {.verb = Verb::kWrite, .slot = used, .amount = size() + 1, .offset = kAtEnd});
  }
  planned_.push_back({.verb = Verb::kClose, .slot = used});
}

// A process that fills a folder, and as a rule exits.
void Generator::add_job(int process, const std::string& folder) {
  planned_.push_back({.verb = Verb::kMakeFolder, .process = process, .path = {folder}});
  for (auto count = 1 + below(3); count > 0; --count)
    add_put(process, name_in(folder, Want::kFile));
  if (!one_in(4)) planned_.push_back({.verb = Verb::kExit, .process = process});
}

// It may give another kind than is wanted, where the way down ends.
std::string Generator::old_path(Want want) {
  std::string path;
  for (const File* at = &model_->root(); !at->children.empty();) {
    if (want != Want::kFile && one_in(path.empty() ? 12 : 2)) break;
    auto child = std::next(at->children.begin(), static_cast<int>(below(at->children.size())));
    for (std::size_t tries = at->children.size(); tries > 0; --tries) {
      const File& file = *child->second.file;
      if (want == Want::kAny ||
          (want == Want::kFolder ? file.is_folder()
                                 : !file.is_folder() || !file.children.empty())) {
        break;
      }
      if (++child == at->children.end()) child = at->children.begin();
    }
    at = child->second.file;
    if (want == Want::kFolder && !at->is_folder()) break;
    path = joined_path(path, child->first);
  }
  return path;
}

std::string Generator::new_path(Want want) {
  std::string folder = one_in(want == Want::kFolder ? 2 : 4) ? "" : old_path(Want::kFolder);
  if (std::ranges::count(folder, '/') > 2) folder.clear();
  return name_in(folder, want);
}

std::string Generator::name_in(const std::string& folder, Want want) {
  const auto& names = (want == Want::kFolder) != one_in(40) ? folder_names_ : file_names_;
  return joined_path(folder, names[below(names.size())]);
}

// Any slot, if there is no such one.
int Generator::slot(bool is_open) {
  auto at = below(kSlots);
  for (int tries = 0; tries < kSlots && open_[at] != is_open; ++tries) at = (at + 1) % kSlots;
  return static_cast<int>(at);
}

int Generator::open_flags() {
  return one_of({O_RDONLY, O_RDONLY, O_RDONLY, O_RDONLY | O_NOATIME, O_RDWR, O_WRONLY | O_APPEND,
                 O_WRONLY | O_APPEND | O_CREAT, O_RDWR | O_CREAT, O_WRONLY | O_CREAT | O_TRUNC,
                 O_WRONLY | O_CREAT | O_TRUNC});
}

std::uint64_t Generator::size() {
  return below(usual_size_ * (one_in(10) ? 4 : 1)) / 10 * 10;
}

std::uint64_t Generator::limit(Limit which) {
  if (which == Limit::kSize) return one_of<std::uint64_t>({500, 1000, 1000, 1000, 2000, 20'000});
  if (!one_in(which == Limit::kAge ? 6 : 3)) return policy::kUnlimited;
  if (which == Limit::kEntries) return 2 + below(10);
  if (which == Limit::kInodes) return 6 + below(20);
  if (which == Limit::kEntrySize) return one_of<std::uint64_t>({150, 300, 600});
  return one_of<std::uint64_t>({5000, 30'000, 100'000});
}

Themes Generator::other_rules() {
  const auto dropped = static_cast<Themes>(random_());
  return (setup_.names | kDefaults) & ~(dropped & (dropped >> 16U));
}

}  // namespace lrufs::crossings
