#include <unistd.h>

#include <random>

#include "tests/unit/cache/cache_fixture.h"

namespace lrufs::cache {
namespace {

// Random operations under every kind of rule at once, with and without whole folders, and
// under both policies. The mount
// tests' model checks which entry is evicted; this checks the sums, that nothing kept is lost, and
// that loading finds the entries that the operations left.
class RandomOperations : public CacheTest, public testing::WithParamInterface<unsigned> {
 protected:
  std::string any_path() {
    static const Paths kDirectories{"g",    "g",        "g/a", "g/b", "g/a/sub", "d",  "d/a",
                                    "kept", "kept/g/a", "q",   "q/a", "q/q",     "e/a"};
    static const Paths kFiles{"x", "y", "s.a", "s.b", "t.a", "t.b", "a", "b", "x.conf", ".git"};
    const std::string& file = kFiles[random() % kFiles.size()];
    if (random() % 8 == 0) return file;
    const std::string& directory = kDirectories[random() % kDirectories.size()];
    return random() % 6 == 0 ? directory : directory + '/' + file;
  }

  // Whether a call is refused is not what this tests.
  void step() {
    const std::string path = any_path();
    const std::string other = any_path();
    switch (random() % 14) {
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
        std::ignore = remove(path);
        break;
      case 4:
        std::ignore = symlink(path, "../a");
        break;
      case 5: {
        const bool writes = random() % 2 != 0;
        if (const auto file = open_file(path, writes ? O_RDWR | O_CREAT : O_RDONLY)) {
          files.push_back(*file);
          if (writes) std::ignore = append(*file, 1 + (random() % 8));
        }
        break;
      }
      case 6:
        if (has(path) && node(path).is_file()) {
          std::ignore = await<NodeInfo>([&](const auto& reply) {
            cache->set_attributes(node(path).number, {}, {.size = random() % 9}, caller, reply);
          });
        }
        break;
      case 7:
        if (has(path)) parts().grouper.set_pin(node(path), random() % 8 == 0);
        break;
      default:
        std::ignore = put(path, random() % 9);
    }
  }

  void expect_tiers_to_be_indexed(const Node& folder) const {
    policy::Usage on_probation;
    std::optional<std::uint64_t> oldest_main;
    for (Sweep sweep(folder); !sweep.is_done();) {
      const Item* entry = sweep.step(parts().tree);
      if (entry == nullptr || is_beneath_pin(*entry)) continue;
      if (entry->tier() == policy::Tier::kProbation) on_probation += share_of(*entry).total;
      if (entry->tier() == policy::Tier::kMain && !oldest_main)
        oldest_main = std::uint64_t{entry->use()};
    }
    const ProbationIndex& index = parts().entries.probation();
    EXPECT_EQ(index.usage_in(folder.directory()), on_probation);
    const Item* oldest = index.oldest_main_in(folder.directory());
    EXPECT_EQ(oldest != nullptr ? std::optional(std::uint64_t{oldest->use()}) : std::nullopt,
              oldest_main);
  }

  // Each file of a stem is saved with the stem's last use, so any may stand for it afterwards.
  [[nodiscard]] Paths comparable_order() const {
    Paths paths = order();
    for (std::string& path : paths) {
      if (entry_of(node(path))->is_stem()) path.pop_back();
    }
    return paths;
  }

  std::mt19937 random{GetParam()};
  std::vector<Opened> files;
};

TEST_P(RandomOperations, LeaveTheSumsTrueAndTheOrderAsARemountFindsIt) {
  config.policy = GetParam() > 6 ? policy::Policy::kLirs : policy::Policy::kLru;
  open({.max_size = 90, .max_entries = 24, .max_inodes = 60, .max_entry_size = 30},
       "group **/g/*\nstem /d/*.a /d/*.b\nkeep /kept/g\nkeep /*.conf\ntether b\nquota q/=25B",
       GetParam() % 2 == 0 ? policy::DefaultRules::kOn : policy::DefaultRules::kOff);
  for (int round = 1; round <= 1200 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    for (int count = 0; count < 4; ++count) step();
    for (const Opened& file : std::exchange(files, {})) std::ignore = close(file);
    finish_work();
    expect_sums_to_be_true();
    expect_tiers_to_be_indexed(parts().tree.root());
    if (round % 200 != 0) continue;
    const Paths before = comparable_order();
    reopen();
    EXPECT_EQ(comparable_order(), before);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomOperations, testing::Range(1U, 11U));

}  // namespace
}  // namespace lrufs::cache
