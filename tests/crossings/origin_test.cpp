// An origin changes, fails and comes back under readers, while the daemon is reloaded and killed.
// The seed fixes the events, but not how they fall between the readers' calls.

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <nlohmann/json.hpp>
#include <random>
#include <thread>

#include "tests/support/mount.h"

namespace lrufs::crossings {
namespace {

using test::kKiB;
using test::kMiB;

// A file's time is the number of its edition, from which its size and each of its bytes follow.
// While it is being written in place, its time is the present.
struct Edition {
  static constexpr time_t kMost = 1'000'000;

  [[nodiscard]] std::uint64_t size() const {
    constexpr std::array kSizes{0 * kKiB, 1 * kKiB, 70 * kKiB, 70 * kKiB, kMiB, 3 * kMiB + 8};
    return kSizes[number % kSizes.size()];
  }
  // Both are multiples of 8.
  [[nodiscard]] std::string bytes(std::uint64_t offset, std::uint64_t length) const {
    std::string all(std::min(length, size() - std::min(size(), offset)), 0);
    for (std::size_t at = 0; at < all.size(); at += 8) {
      const std::uint64_t word = (number << 32U) + offset + at;
      std::memcpy(&all[at], &word, 8);
    }
    return all;
  }

  std::uint64_t number = 0;
};

class OriginTrial {
 public:
  explicit OriginTrial(std::uint64_t seed) : random_(seed) {
    for (std::size_t file = 0; file < kFiles; ++file) publish(file, How::kByRename);
    cache_.mount({"--origin", origin_, "--origin-ttl", pick(2) == 0 ? "20ms" : "1s", "--keep-alive",
                  "--max-size", "12M", "--policy", pick(2) == 0 ? "lru" : "lirs"});
  }

  // In every third round the origin is away for some of the events.
  void run_round(int round) {
    may_fail_ = round % 3 == 2;
    std::vector<std::jthread> readers;
    readers.reserve(4);
    for (int count = 0; count < 4; ++count) {
      readers.emplace_back([this, seed = random_()](const std::stop_token& stop) {
        for (std::mt19937_64 random(seed); !stop.stop_requested(); ++visits_) visit(random);
      });
    }
    for (int count = 0; count < 12; ++count) {
      if (may_fail_ && count % 3 == 0) toggle_origin();
      disturb();
      ASSERT_TRUE(test::eventually([&, enough = visits_ + 8] { return visits_ >= enough; }));
    }
    readers.clear();
    ASSERT_TRUE(test::eventually([&] { return cache_.stats().at("origin_warning").is_null(); }));
    EXPECT_LE(cache_.stat("size"), cache_.stat("max_size"));
  }

  void expect_to_settle() {
    for (std::size_t file = 0; file < kFiles; ++file) {
      const std::string script =
          fmt::format("if [ -e {0} ]; then cmp {0} {1}/{0}; else [ ! -e {1}/{0} ]; fi",
                      name_of(file), origin_.string());
      EXPECT_TRUE(test::eventually([&] { return cache_.shell(script).ok(); })) << name_of(file);
    }
    EXPECT_GT(bytes_checked_, kMiB);
    cache_.unmount();
    EXPECT_TRUE(test::run_lrufs({"check", cache_.store()}).ok());
  }

 private:
  enum class How { kByRename, kInPlace };
  // The first half never changes, and only the last few are ever removed.
  static constexpr std::size_t kFiles = 36;
  static constexpr std::size_t kSteady = 18;
  static constexpr std::size_t kLasting = 30;

  static std::string name_of(std::size_t file) { return fmt::format("d{}/e/{}", file % 2, file); }
  std::size_t pick(std::size_t count) { return random_() % count; }

  void publish(std::size_t file, How how) {
    const Edition edition{last_edition_ += 1 + pick(6)};
    const test::Path path = files_ / name_of(file);
    const test::Path draft = how == How::kInPlace ? path : cache_.scratch() / "draft";
    std::filesystem::create_directories(path.parent_path());
    const Descriptor out = test::open_file(draft, O_WRONLY | O_CREAT);
    const std::array<timespec, 2> times{{{}, {static_cast<time_t>(edition.number), 0}}};
    EXPECT_EQ(::futimens(out.get(), nullptr), 0);  // ext4 shrinks a file before it sets the time
    EXPECT_EQ(test::write_all(out, edition.bytes(0, edition.size())), 0);
    EXPECT_EQ(::ftruncate(out.get(), static_cast<off_t>(edition.size())), 0);
    EXPECT_EQ(::futimens(out.get(), times.data()), 0);
    std::filesystem::rename(draft, path);
  }

  void toggle_origin() {
    const test::Path next = files_ == origin_ ? cache_.scratch() / "away" : origin_;
    std::filesystem::rename(std::exchange(files_, next), next);
  }

  void disturb() {
    const auto command = [&](const std::string& verb, const test::Args& flags = {}) {
      const test::Outcome outcome = cache_.command(verb, flags);
      EXPECT_TRUE(outcome.ok() || (may_fail_ && verb == "fetch")) << verb << ": " << outcome;
    };
    switch (pick(12)) {
      case 0:
        command("reload");
        return cache_.adopt();
      case 1:  // An older kernel fails the calls that are under way.
        if (!test::kernel_is_at_least("6.9")) return;
        cache_.crash();
        return cache_.adopt();
      case 2:
        return command("resize", {"--max-size", std::array{"500K", "4M", "12M", "64M"}[pick(4)]});
      case 3:
        return command(pick(2) == 0 ? "clear" : "fetch");
      case 4:
        std::filesystem::remove(files_ / name_of(kLasting + pick(kFiles - kLasting)));
        return;
      default:
        for (int count = 0; count < 4; ++count) {
          publish(kSteady + pick(kFiles - kSteady), pick(2) == 0 ? How::kByRename : How::kInPlace);
        }
    }
  }

  void expect_excused(std::size_t file, int error) const {
    const bool may_change = file >= kSteady;
    EXPECT_TRUE((error == EIO && (may_fail_ || may_change)) || (error == ESTALE && may_change) ||
                (error == ENOENT && file >= kLasting))
        << name_of(file) << ": " << std::strerror(error);
  }

  // Opens a file, and reads on in it or jumps about.
  void visit(std::mt19937_64& random) {
    const std::size_t file = random() % kFiles;
    const Descriptor in(::open((cache_ / name_of(file)).c_str(), O_RDONLY | O_CLOEXEC));
    if (!in) return expect_excused(file, errno);
    struct stat status{};
    ASSERT_EQ(::fstat(in.get(), &status), 0);
    if (status.st_mtime > Edition::kMost) return;
    const Edition edition{static_cast<std::uint64_t>(status.st_mtime)};
    ASSERT_EQ(status.st_size, edition.size());
    const bool jumps = random() % 2 == 0;
    std::string got(8 * (1 + (random() % 40'000)), 0);
    for (std::uint64_t count = 0, offset = 0; count < 12; ++count, offset += got.size()) {
      if (jumps) offset = random() % (edition.size() + 8) / 8 * 8;
      const ssize_t size = ::pread(in.get(), got.data(), got.size(), static_cast<off_t>(offset));
      if (size < 0) return expect_excused(file, errno);
      const std::string wanted = edition.bytes(offset, got.size());
      ASSERT_TRUE(wanted.starts_with(std::string_view(got).substr(0, size)))
          << name_of(file) << " at " << offset << " is not of edition " << edition.number;
      // The kernel gives the part before an error first.
      ASSERT_TRUE(size > 0 || wanted.empty()) << name_of(file) << " ends at " << offset;
      bytes_checked_ += size;
    }
  }

  std::mt19937_64 random_;
  test::Mount cache_ = test::Mount::prepare();
  const test::Path origin_ = cache_.scratch() / "origin";
  test::Path files_ = origin_;  // elsewhere while the origin fails
  std::uint64_t last_edition_ = 0;
  bool may_fail_ = false;
  std::atomic<std::uint64_t> visits_ = 0;
  std::atomic<std::uint64_t> bytes_checked_ = 0;
};

TEST(OriginCrossings, NoReaderGetsAByteThatItsVersionDidNotHave) {
  const auto setting = [](const char* name) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::stoull(text) : 1;
  };
  const std::uint64_t first = setting("LRUFS_CROSSINGS_SEED");
  for (std::uint64_t seed = first; seed < first + setting("LRUFS_TEST_SEEDS"); ++seed) {
    SCOPED_TRACE(fmt::format("LRUFS_CROSSINGS_SEED={}", seed));
    OriginTrial trial(seed);
    for (int round = 0; round < 6 && !HasFailure(); ++round) trial.run_round(round);
    ASSERT_FALSE(HasFailure());
    trial.expect_to_settle();
  }
}

}  // namespace
}  // namespace lrufs::crossings
