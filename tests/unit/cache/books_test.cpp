#include <map>
#include <random>
#include <set>

#include "tests/unit/cache/cache_fixture.h"

namespace lrufs::cache {
namespace {

// Random operations under every kind of rule at once. The mount tests' model checks which entry
// leaves; this checks the sums, and that loading finds the entries that the operations left.
class Books : public CacheTest, public testing::WithParamInterface<unsigned> {
 protected:
  std::string any_path() {
    static const Paths kDirectories{"g", "g",   "g/a",  "g/b",     "g/a/sub",
                                    "d", "d/a", "kept", "kept/g/a"};
    static const Paths kFiles{"x", "y", "s.a", "s.b", "t.a", "t.b", "a", "b", "x.conf"};
    const std::string& file = kFiles[random() % kFiles.size()];
    if (random() % 8 == 0) return file;
    const std::string& directory = kDirectories[random() % kDirectories.size()];
    return random() % 6 == 0 ? directory : directory + '/' + file;
  }

  // Whether a call is refused is not what this tests.
  void step() {
    const std::string path = any_path();
    const std::string other = any_path();
    const bool exists = cache->tree.find(path) != nullptr;
    switch (random() % 12) {
      case 0:
        std::ignore = rename(path, other);
        break;
      case 1:
        std::ignore = rename(path, other, Rename::kExchange);
        break;
      case 2:
        std::ignore = link(path, other);
        break;
      case 3:
        if (exists) std::ignore = cache->names.remove(*place(path));
        break;
      case 4:
        if (const auto at = place(path)) {
          std::ignore = cache->names.make(*at, {.mode = S_IFLNK | 0777, .target = "../a"}, caller);
        }
        break;
      case 5:
        if (const auto handle = open_file(path, random() % 2 == 0 ? O_RDONLY : O_RDWR | O_CREAT)) {
          handles.push_back(*handle);
          if ((*handle)->writing) std::ignore = write(**handle, 1 + (random() % 8));
        }
        break;
      case 6:
        if (exists && node(path).is_file()) {
          std::ignore =
              cache->files.set_attributes(node(path), nullptr, {.size = random() % 9}, caller);
        }
        break;
      default:
        std::ignore = put(path, random() % 9);
    }
  }

  // The members of each entry, in order of eviction, and then those of the kept ones.
  std::vector<std::set<std::string>> entries() {
    std::map<std::pair<Entry::Standing, std::uint64_t>, std::set<std::string>> by_use;
    Tree::walk(cache->tree.root(), [&](const Node& member) {
      if (member.entry == nullptr) return;
      by_use[{Entry::Standing{member.entry->standing}, member.entry->use}].insert(
          path_of(member) +
          (member.entry->anchor->is_directory() ? " in " + path_of(*member.entry->anchor) : ""));
    });
    std::vector<std::set<std::string>> result;
    result.reserve(by_use.size());
    for (auto& [rank, members] : by_use) result.push_back(std::move(members));
    return result;
  }

  std::mt19937 random{GetParam()};
  std::vector<Handle*> handles;
};

TEST_P(Books, BalanceAfterRandomOperationsAndAcrossARemount) {
  open({.max_size = 90, .max_entries = 24, .max_inodes = 60, .max_entry_size = 30},
       "group **/g/*\nstem *.a *.b\nkeep /kept/g\nkeep /*.conf\ntether b");
  for (int round = 1; round <= 1500 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    for (int count = 0; count < 4; ++count) step();
    for (Handle* handle : std::exchange(handles, {})) std::ignore = close(*handle);
    cache->evictor.settle();
    expect_books_to_balance();
    if (round % 300 != 0) continue;
    const auto before = entries();
    reopen();
    EXPECT_EQ(entries(), before);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, Books, testing::Range(1U, 7U));

}  // namespace
}  // namespace lrufs::cache
