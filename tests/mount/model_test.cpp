// Seeded random operations on a mount, compared with the model after each one.

#include <unistd.h>
#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>
#include <random>

#include "tests/mount/model.h"
#include "tests/mount/readers.h"
#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

// Tight enough that each limit binds often, and that open and kept files sometimes leave no room.
Model::Limits model_limits() {
  return {.size = 160'000,
          .entries = 12,
          .entry_size = 90'000,
          .quotas = {{"other", 60'000}, {"small", 16'000}}};
}

Args flags_for(const Model::Limits& limits) {
  Args flags{"--max-size",       std::to_string(limits.size),
             "--max-entries",    std::to_string(limits.entries),
             "--max-entry-size", std::to_string(limits.entry_size),
             "--group",          "/group*",
             "--keep",           "/kept"};
  for (const auto& [folder, size] : limits.quotas) {
    flags.insert(flags.end(), {"--quota", "/" + folder + "/=" + std::to_string(size)});
  }
  return flags;
}

constexpr int kSteps = 1000;

class RandomOperations : public testing::TestWithParam<unsigned> {
 protected:
  RandomOperations() {
    for (const char* folder : {"plain", "other", "small", "kept", "loose"})
      make_folder(cache_ / folder);
  }

  // Does one operation on the mount and on the model, if the files at hand allow it.
  void step() {
    const std::string path = any_path();
    const bool exists = model_.files().contains(path);
    const std::size_t choice = below(100);
    if (choice < 4) return write_under_readers(path);
    if (choice < 30) return write_whole(path);
    if (choice < 34) return make_group();
    if (choice < 38) return move_folder();
    if (choice < 42) return close_one();
    if (!exists) return read_whole(path);
    if (choice < 52) return read_whole(path);
    if (choice < 57) return set_times(path);
    if (choice < 62) return look_without_using(path);
    if (choice < 72) return edit(path);
    if (choice < 86) return move_file(path, any_path());
    if (choice < 91) return add_link(path, any_path());
    if (choice < 95) return remove_file(path);
    hold_open(path);
  }

  void expect_same_files() const {
    Names paths;
    for (const auto& [path, file] : model_.files()) paths.insert(path);
    ASSERT_EQ(cache_.files(), paths);
    const nlohmann::json stats = cache_.stats();
    EXPECT_EQ(stats.at("size"), model_.size());
    EXPECT_EQ(stats.at("entries"), model_.entries().size());
    ASSERT_EQ(stats.at("quotas").size(), model_limits().quotas.size());
    for (const nlohmann::json& quota : stats.at("quotas")) {
      EXPECT_EQ(quota.at("size"), model_.size(quota.at("path").get<std::string>()));
    }
  }

  void expect_same_order() const {
    Order line = cache_.order();
    std::erase_if(line, Model::is_kept);
    Order expected;
    for (const Model::Entry& entry : model_.entries()) {
      if (entry.kept) continue;
      // Any name of a file may stand for it.
      const auto shown = std::ranges::find_first_of(entry.paths, line);
      const std::string single = shown != entry.paths.end() ? *shown : "(missing)";
      expected.push_back(entry.group.empty() ? single : entry.group);
    }
    EXPECT_EQ(line, expected);
  }

  void remount() {
    while (!held_.empty()) close_one();
    note("remount");
    cache_.remount();
  }

  [[nodiscard]] std::string last_steps() const {
    std::string text;
    for (const std::string& line : steps_) text += line + "\n";
    return text;
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::string any_folder() {
    Args folders{"plain", "plain", "other", "small", "small", "loose", "kept"};
    for (const auto& [group, use] : model_.groups()) folders.push_back(group);
    return folders[below(folders.size())];
  }

  // Half of the time one that exists.
  std::string any_path() {
    if (const auto& files = model_.files(); !files.empty() && below(2) == 0) {
      return std::next(files.begin(), static_cast<int>(below(files.size())))->first;
    }
    const std::string folder = any_folder();
    return folder + "/" + std::to_string(below(Model::is_kept(folder) ? 2 : 4));
  }

  std::string any_value() {
    const std::size_t kind = below(8);
    const std::size_t size = kind == 0 ? 0 : below(kind < 6 ? 15'000 : 100'000);
    return value_of(std::to_string(random_()), size);
  }

  // The model does not follow a file that is open while it loses its name or its group.
  [[nodiscard]] bool is_in_open_entry(const std::string& path) const {
    return std::ranges::any_of(model_.entries(), [&](const Model::Entry& entry) {
      return entry.open &&
             (entry.group == Model::folder_of(path) || std::ranges::count(entry.paths, path) > 0);
    });
  }

  [[nodiscard]] bool has_several_names(const std::string& path) const {
    const Model::FilePtr file = model_.files().at(path);
    return std::ranges::count_if(model_.files(),
                                 [&](const auto& name) { return name.second == file; }) > 1;
  }

  static bool may_hold_links(const std::string& path) {
    return path.starts_with("plain") || path.starts_with("other");
  }

  void note(const std::string& step) {
    steps_.push_back(step);
    if (steps_.size() > 25) steps_.pop_front();
  }

  void write_whole(const std::string& path) {
    if (is_in_open_entry(path)) return;
    const std::string value = any_value();
    note("put " + path + " " + std::to_string(value.size()));
    EXPECT_EQ(cache_.try_put(path, value), model_.put(path, value));
  }

  // Readers must see each piece as soon as it is written, and nothing else.
  void write_under_readers(const std::string& path) {
    if (is_in_open_entry(path)) return;
    const std::string value = value_of(std::to_string(random_()), below(15'000));
    note("put under readers " + path + " " + std::to_string(value.size()));
    if (const int error = model_.put(path, value)) {
      EXPECT_EQ(cache_.try_put(path, value), error);
      return;
    }
    Descriptor writer = create(cache_ / path);
    const Descriptor reader = open_file(cache_ / path, O_RDONLY);
    for (std::size_t size = 0; size < value.size();) {
      const std::string piece = value.substr(size, 1 + below(5000));
      EXPECT_EQ(write_all(writer, piece), 0);
      size += piece.size();
      if (below(2) == 0) drop_cached_pages(reader);
      EXPECT_TRUE(read_rest(reader, 0, kWaysToRead.at(below(3))) == value.substr(0, size));
    }
    EXPECT_EQ(close_file(writer), 0);
  }

  void read_whole(const std::string& path) {
    note("get " + path);
    if (model_.files().contains(path)) {
      EXPECT_TRUE(holds(cache_, path, model_.files().at(path)->value));
      model_.use(path);
    } else {
      EXPECT_EQ(try_open(cache_ / path, O_RDONLY), ENOENT);
    }
  }

  void set_times(const std::string& path) {
    note("touch " + path);
    EXPECT_EQ(touch(cache_ / path), 0);
    model_.use(path);
  }

  void look_without_using(const std::string& path) {
    note("chmod " + path);
    EXPECT_EQ(error_of(::chmod((cache_ / path).c_str(), below(2) == 0 ? 0600 : 0644)), 0);
    EXPECT_EQ(status_of(cache_ / path).st_size, std::ssize(model_.files().at(path)->value));
  }

  void edit(const std::string& path) {
    std::string value = model_.files().at(path)->value;
    const std::size_t at = below(value.size() + 5000);
    const std::string bytes = value_of(path, below(2) * below(2000));
    note("edit " + path + " at " + std::to_string(at) + " " + std::to_string(bytes.size()));
    value.resize(bytes.empty() ? at : std::max(value.size(), at + bytes.size()));
    value.replace(at, bytes.size(), bytes);

    Descriptor file = open_file(cache_ / path, O_WRONLY);
    const int error = bytes.empty() ? error_of(::ftruncate(file.get(), static_cast<off_t>(at)))
                                    : write_at(file, at, bytes);
    EXPECT_EQ(close_file(file), 0);
    EXPECT_EQ(error, model_.edit(path, value));
  }

  void move_file(const std::string& from, const std::string& to) {
    if (is_in_open_entry(to) || (has_several_names(from) && !may_hold_links(to))) return;
    // A file that leaves a group ties with it in line. Using it before and after breaks the tie.
    const bool ties = Model::is_grouped(from) && Model::folder_of(from) != Model::folder_of(to);
    if (ties) set_times(from);
    note("move " + from + " " + to);
    const int error = model_.move(from, to);
    EXPECT_EQ(move(cache_ / from, cache_ / to), error);
    if (ties && error == 0) set_times(to);
  }

  void add_link(const std::string& from, const std::string& to) {
    if (!may_hold_links(from) || !may_hold_links(to) || model_.files().contains(to)) return;
    note("link " + from + " " + to);
    EXPECT_EQ(hard_link(cache_ / from, cache_ / to), model_.link(from, to));
  }

  void remove_file(const std::string& path) {
    if (is_in_open_entry(path)) return;
    note("remove " + path);
    EXPECT_EQ(erase(cache_ / path), 0);
    model_.remove(path);
  }

  // Always a new name, as this process may not make again a group that left while it filled it.
  std::string new_group() { return "group" + std::to_string(groups_made_++); }

  void make_group() {
    const std::string group = new_group();
    note("mkdir " + group);
    make_folder(cache_ / group);
    model_.make_group(group);
  }

  // Makes a group of the folder "loose", or if that is empty, puts a group in its place.
  void move_folder() {
    const Names loose = list(cache_ / "loose");
    if (loose.empty() && model_.groups().empty()) return;
    const std::string from = loose.empty() ? model_.groups().begin()->first : "loose";
    const std::string to = loose.empty() ? "loose" : new_group();
    const Names names = list(cache_ / from);
    if (to == "loose" && !names.empty()) set_times(from + "/" + *names.begin());
    note("move " + from + " " + to);
    const int error = model_.move_folder(from, to);
    EXPECT_EQ(move(cache_ / from, cache_ / to), error);
    make_folder(cache_ / "loose");
    if (to != "loose") return;
    for (const std::string& name : names) set_times("loose/" + name);  // they all tie
  }

  void hold_open(const std::string& path) {
    if (held_.size() == 2) return;
    note("open " + path);
    held_.emplace_back(open_file(cache_ / path, O_RDONLY), model_.files().at(path));
    ++held_.back().second->opens;
    model_.use(path);
  }

  void close_one() {
    if (held_.empty()) return;
    note("close");
    const auto& [descriptor, file] = held_.front();
    EXPECT_TRUE(read_all(descriptor) == file->value);
    --file->opens;
    held_.pop_front();
  }

  Mount cache_{flags_for(model_limits())};
  Model model_{model_limits()};
  std::mt19937 random_{GetParam()};
  std::deque<std::pair<Descriptor, Model::FilePtr>> held_;
  std::deque<std::string> steps_;
  int groups_made_ = 0;
};

// $LRUFS_TEST_SEEDS asks for a longer search.
unsigned seed_count() {
  const char* given = std::getenv("LRUFS_TEST_SEEDS");
  return given != nullptr ? static_cast<unsigned>(std::stoul(given)) : LRUFS_MODEL_SEEDS;
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomOperations, testing::Range(0U, seed_count()));

TEST_P(RandomOperations, MatchTheModel) {
  for (int i = 1; i <= kSteps; ++i) {
    step();
    if (i % 400 == 0) remount();
    expect_same_files();
    // Listing the order starts a process, and a wrong one soon shows in the files too.
    if (i % 25 == 0) expect_same_order();
    ASSERT_FALSE(HasFailure()) << "at step " << i << ", after:\n" << last_steps();
  }
}

}  // namespace
}  // namespace lrufs::test
