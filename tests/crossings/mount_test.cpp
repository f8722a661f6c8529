#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/crossings/search.h"
#include "tests/support/mount.h"

namespace lrufs::crossings {
namespace {

using test::Path;

// Carries out a script through ordinary file calls. All of them come from this process, so what
// needs other processes or another clock is left out.
class MountDriver {
 public:
  explicit MountDriver(const Setup& setup) : limits_(setup.limits) {
    const Path rules = mount_.scratch() / "rules";
    test::put(rules, user_rules(setup.rules));
    test::Args flags{"--rules", rules, "--policy", setup.lirs ? "lirs" : "lru"};
    if ((setup.rules & kDefaults) == 0) flags.emplace_back("--no-default-rules");
    for (const auto& [flag, limit] : {std::pair("--max-size", limits_.max_size),
                                      std::pair("--max-entries", limits_.max_entries),
                                      std::pair("--max-inodes", limits_.max_inodes)}) {
      if (limit != policy::kUnlimited) flags.insert(flags.end(), {flag, std::to_string(limit)});
    }
    mount_.mount(flags);
  }

  void apply(const Operation& operation) {
    using enum Verb;
    const std::string path = mount_ / operation.path.view();
    const std::string other = mount_ / operation.other.view();
    Descriptor& file = files_.at(operation.slot);
    switch (operation.verb) {
      case kOpen:
        return open(file, path, operation.flags);
      case kReopen:
        return open(file, path_of(files_.at(operation.amount)), operation.flags);
      case kWrite:
        return write(file, operation);
      case kResize:
        return changed(file, ::ftruncate(file.get(), static_cast<off_t>(operation.amount)),
                       [&](std::string& contents) { contents.resize(operation.amount); });
      case kSync:
        return changed(file, ::fsync(file.get()), [](std::string& /*contents*/) {});
      case kRead:
        return expect_contents(file);
      case kClose:
        file = {};
        return;
      case kLinkOpen:
        return called(
            ::linkat(AT_FDCWD, path_of(file).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW));
      case kMakeFolder:
        return called(::mkdir(path.c_str(), 0777));
      case kSymlink:
        return called(::symlink((mount_ / operation.other.view().substr(kRoot.size())).c_str(),
                                path.c_str()));
      case kLink:
        return called(::link(path.c_str(), other.c_str()));
      case kRemove:
        return called(std::remove(path.c_str()));
      case kRename:
      case kExchange:
        return called(::renameat2(AT_FDCWD, path.c_str(), AT_FDCWD, other.c_str(),
                                  operation.verb == kExchange ? RENAME_EXCHANGE : 0));
      case kPin:
      case kUnpin:
      case kClear: {
        const char* verb = operation.verb == kClear ? "clear"
                           : operation.verb == kPin ? "pin"
                                                    : "unpin";
        EXPECT_NE(test::run_lrufs({verb, path}).status, test::Outcome::kTimedOut);
        return;
      }
      case kReload:
        EXPECT_TRUE(mount_.command("reload").ok());
        return;
      case kRemount:
        return remount();
      default:
        return;
    }
  }

  // The mount has what the sums say, within its limit, and the same after a remount.
  void remount() {
    files_ = {};
    nlohmann::json entries;
    EXPECT_TRUE(test::eventually([&] {  // the kernel releases files in the background
      entries = mount_.entries();
      return !has(entries, "open") && mount_.stat("size") == bytes_in_tree();
    })) << entries
        << " but the tree has " << bytes_in_tree();
    EXPECT_LE(mount_.stat("size"), limits_.max_size);
    const test::Names names = mount_.files();
    mount_.remount();
    EXPECT_EQ(mount_.files(), names);
    EXPECT_EQ(sizes_in(mount_.entries()), sizes_in(entries));
    for (const std::string& name : names) {
      if (!S_ISREG(test::status_of(mount_ / name).st_mode)) continue;
      expect_contents(test::open_file(mount_ / name, O_RDONLY | O_NOATIME));
    }
  }

  [[nodiscard]] int files_compared() const { return files_compared_; }

 private:
  static constexpr std::string_view kRoot = "/cache/";  // in the script's symlinks

  static std::string path_of(const Descriptor& file) {
    return fmt::format("/proc/self/fd/{}", file.get());
  }

  static struct stat status_of(const Descriptor& file) {
    struct stat status{};
    ::fstat(file.get(), &status);
    return status;
  }

  static bool has(const nlohmann::json& entries, const char* flag) {
    return std::ranges::any_of(entries,
                               [&](const auto& entry) { return entry.value(flag, false); });
  }

  static std::multiset<std::uint64_t> sizes_in(const nlohmann::json& entries) {
    std::multiset<std::uint64_t> sizes;
    for (const auto& entry : entries) sizes.insert(entry.at("size").get<std::uint64_t>());
    return sizes;
  }

  static void called(std::int64_t result) {
    const int code = test::error_of(result);
    EXPECT_TRUE(code != EIO && code != ENOTCONN && code != ESTALE) << std::strerror(code);
  }

  void open(Descriptor& file, const std::string& path, int flags) {
    if (file) return;
    file = Descriptor(::open(path.c_str(), flags | O_CLOEXEC, 0666));
    if (!file) return called(-1);
    if ((flags & O_TRUNC) != 0) contents_[status_of(file).st_ino].clear();
  }

  void write(const Descriptor& file, const Operation& operation) {
    const std::string bytes = test::value_of(std::to_string(++writes_), operation.amount);
    const bool appends =
        operation.offset == kAtEnd || (::fcntl(file.get(), F_GETFL) & O_APPEND) != 0;
    const std::uint64_t offset = appends ? status_of(file).st_size : operation.offset;
    changed(file, test::write_at(file, offset, bytes) == 0 ? 0 : -1, [&](std::string& contents) {
      contents.resize(std::max(contents.size(), offset + bytes.size()));
      contents.replace(offset, bytes.size(), bytes);
    });
  }

  // After a refusal the file may be rejected, or have a part of a write.
  void changed(const Descriptor& file, int result, const std::function<void(std::string&)>& edit) {
    const int code = test::error_of(result);
    called(result);
    if (code == 0) edit(contents_[status_of(file).st_ino]);
    if (code == ENOSPC || code == EFBIG) doubtful_.insert(status_of(file).st_ino);
  }

  void expect_contents(const Descriptor& file) {
    const struct stat status = status_of(file);
    const bool can_read = (::fcntl(file.get(), F_GETFL) & (O_WRONLY | O_PATH)) == 0;
    if (!can_read || !S_ISREG(status.st_mode) || status.st_nlink == 0) return;
    if (doubtful_.contains(status.st_ino)) return;
    EXPECT_EQ(test::read_all(file), contents_[status.st_ino]);
    ++files_compared_;
  }

  [[nodiscard]] std::uint64_t bytes_in_tree() const {
    std::map<ino_t, std::uint64_t> sizes;
    for (const std::string& name : mount_.files()) {
      struct stat status{};
      const bool is_file =
          ::lstat((mount_ / name).c_str(), &status) == 0 && S_ISREG(status.st_mode);
      if (is_file) sizes[status.st_ino] = status.st_size;
    }
    std::uint64_t bytes = 0;
    for (const auto& [inode, size] : sizes) bytes += size;
    return bytes;
  }

  policy::Limits limits_;
  test::Mount mount_ = test::Mount::prepare();
  std::array<Descriptor, kSlots> files_;
  std::map<ino_t, std::string> contents_;
  std::set<ino_t> doubtful_;
  int writes_ = 0;
  int files_compared_ = 0;
};

TEST(Crossings, KeepTheContractOnARealMount) {
  int files_compared = 0;
  for (std::uint64_t seed = 1; seed <= 4 && !HasFailure(); ++seed) {
    const Script script = script_of(seed, Pace::kWatched, true);
    SCOPED_TRACE(fmt::format("seed {}", seed));
    MountDriver driver(script.setup);
    for (const Operation& operation : script.operations) {
      SCOPED_TRACE(describe(operation));
      driver.apply(operation);
    }
    driver.remount();
    files_compared += driver.files_compared();
  }
  EXPECT_GT(files_compared, 0);
}

}  // namespace
}  // namespace lrufs::crossings
