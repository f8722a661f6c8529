#include "fs/origin/source/folder_origin.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/xattr.h>

#include <array>
#include <climits>
#include <thread>

#include "fs/cache/api/acl.h"
#include "fs/util/clock.h"
#include "store/util/descriptor.h"

namespace lrufs::origin {
namespace {

constexpr int kToPassThrough = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
constexpr std::uint64_t kMountRoot = 0x2000;  // older headers lack STATX_ATTR_MOUNT_ROOT

// Of the system call that has just failed.
tl::unexpected<Error> refusal() {
  const int code = errno;
  if (code == ENOENT || code == ENOTDIR || code == ELOOP || code == ENAMETOOLONG) {
    return fail(ENOENT);
  }
  if (code == EACCES || code == EPERM) return fail(EACCES);
  return fail(EIO, std::generic_category().message(code));
}

Timestamp nanoseconds_of(const statx_timestamp& time) {
  return cache::timestamp_of({time.tv_sec, time.tv_nsec});
}

bool is_root_of_mount(const Descriptor& folder) {
  struct statx status{};
  ::statx(folder.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status);
  return (status.stx_attributes & kMountRoot) != 0;
}

// Only the owner may leave the access time alone.
Descriptor open_to_read(const Descriptor& folder, const char* name, int flags) {
  flags |= O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  Descriptor file(::openat(folder.get(), name, flags | O_NOATIME));
  return file || errno != EPERM ? std::move(file) : Descriptor(::openat(folder.get(), name, flags));
}

Result<std::string> target_of(int folder, const char* name) {
  std::array<char, PATH_MAX> target{};
  const ssize_t size = ::readlinkat(folder, name, target.data(), target.size());
  if (size < 0) return errno == EINVAL ? fail(ENOENT) : refusal();
  return std::string(target.data(), size);
}

Result<std::uint32_t> narrowed_by_acl(int folder, const char* name, std::uint32_t mode) {
  std::array<char, 4096> acl{};
  const ssize_t size = ::lgetxattr(fmt::format("/proc/thread-self/fd/{}/{}", folder, name).c_str(),
                                   cache::kAccessAcl, acl.data(), acl.size());
  if (size >= 0) return cache::Acl({acl.data(), static_cast<std::size_t>(size)}).narrow(mode);
  if (errno == ERANGE) return mode & ~(S_IRWXG | S_IRWXO);
  if (errno != ENODATA && errno != ENOTSUP) return refusal();
  return mode;
}

// A second change within the same tick of the origin's clock would not show in the times.
void await_next_tick(Timestamp changed_at) {
  const Timestamp tick =
      (changed_at % cache::kSecond == 0 ? cache::kSecond : 0) + (20 * cache::kMillisecond);
  const Timestamp now = cache::now();
  if (changed_at <= now - tick || changed_at >= now + tick) return;
  std::this_thread::sleep_for(std::chrono::nanoseconds(changed_at + tick - now));
}

class FolderOrigin final : public Origin {
 public:
  explicit FolderOrigin(FolderSource source) : source_(std::move(source)) {}

  Result<Attributes> stat(const std::string& path) override {
    return enter(folder_of(path)).and_then([&](const Descriptor& folder) {
      const std::string name(path.empty() ? "." : name_of(path));
      return describe(folder.get(), name.c_str(), AT_STATX_FORCE_SYNC);
    });
  }

  // The stream stays open, as sshfs cannot seek in a new one.
  Lister list(const std::string& path) override {
    return [this, path, stream = std::shared_ptr<DIR>()]() mutable -> Result<Batch> {
      if (stream) return read_batch(*stream);
      const Result<Descriptor> folder = enter(path);
      if (!folder) return fail(folder.error());
      Descriptor opened = open_to_read(*folder, ".", O_DIRECTORY);
      DIR* made = opened ? ::fdopendir(opened.get()) : nullptr;
      if (made == nullptr) return refusal();
      opened.release();
      stream.reset(made, ::closedir);
      return read_batch(*stream);
    };
  }

  // A version never comes back, so bytes that were read between two sights of it are its own.
  Result<> read(const Block& block, const Sink& sink) override {
    const Attributes& wanted = block.file->attributes;
    const std::string name(name_of(block.file->path));
    const Result<Descriptor> folder = enter(folder_of(block.file->path));
    if (!folder) return fail(folder.error());
    const Result<> copied = S_ISLNK(wanted.mode) ? target_of(folder->get(), name.c_str()).map(sink)
                                                 : copy(*folder, name.c_str(), block, sink);
    return describe(folder->get(), name.c_str(), AT_STATX_FORCE_SYNC)
        .and_then([&](const Attributes& after) {
          return after.version == wanted.version ? copied : fail(ESTALE);
        });
  }

  // A plain folder with names in it has taken the mount's place.
  Result<> require_mounted(const std::string& path) override {
    const Result<Descriptor> folder = enter(path);
    if (!folder || is_root_of_mount(*folder)) return {};
    const Result<Batch> names = list(path)();
    if (names && !names->entries.empty()) return {};
    return fail(EIO, "it is not mounted");
  }

  [[nodiscard]] bool may_hang_in_kernel() const override { return true; }

 private:
  [[nodiscard]] Result<Descriptor> enter(const std::filesystem::path& path) const {
    Descriptor folder(::open(source_.root.c_str(), kToPassThrough));
    if (!folder) return fail(EIO, std::generic_category().message(errno));
    if (source_.is_mount_point && !is_root_of_mount(folder)) return fail(EIO, "it is not mounted");
    for (const std::filesystem::path& name : path) {
      Descriptor inner(::openat(folder.get(), name.c_str(), kToPassThrough));
      if (!inner) return refusal();
      folder = std::move(inner);
    }
    return folder;
  }

  Result<Attributes> describe(int folder, const char* name, int flags) const {
    struct statx status{};
    if (::statx(folder, name, flags | AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &status) != 0) {
      return refusal();
    }
    Attributes result{status.stx_mode, status.stx_uid, status.stx_gid, status.stx_size,
                      nanoseconds_of(status.stx_mtime)};
    if (S_ISLNK(result.mode)) {  // not every filesystem gives the target's length as the size
      const Result<std::string> target = target_of(folder, name);
      if (!target) return fail(target.error());
      result.size = target->size();
    } else if (source_.heeds_acls) {
      const Result<std::uint32_t> mode = narrowed_by_acl(folder, name, result.mode);
      if (!mode) return fail(mode.error());
      result.mode = *mode;
    }
    result.is_mount_point = S_ISDIR(result.mode) && (status.stx_attributes & kMountRoot) != 0;
    if (S_ISDIR(result.mode)) return result;
    result.version = digest_of(fmt::format(
        "{} {} {} {} {} {} {}", result.size, result.mtime, nanoseconds_of(status.stx_ctime),
        std::uint64_t{status.stx_ino}, result.mode, result.uid, result.gid));
    return result;
  }

  Result<Batch> read_batch(DIR& stream) const {
    Batch batch;
    const auto enough = std::chrono::steady_clock::now() + kBatchTime;
    while (batch.entries.size() < kBatchEntries && std::chrono::steady_clock::now() < enough) {
      errno = 0;
      const dirent* entry = ::readdir(&stream);
      if (entry == nullptr && errno != 0) return refusal();
      if (entry == nullptr) return Batch{std::move(batch.entries), true};
      const std::string_view name = entry->d_name;
      if (name == "." || name == "..") continue;
      const Result<Attributes> found = describe(::dirfd(&stream), entry->d_name, AT_NO_AUTOMOUNT);
      if (found) batch.entries.push_back({std::string(name), *found});
      if (!found && found.error().code != ENOENT) return fail(found.error());
    }
    return batch;
  }

  static Result<> copy(const Descriptor& folder, const char* name, const Block& block,
                       const Sink& sink) {
    const Descriptor file = open_to_read(folder, name, 0);
    struct statx status{};
    if (!file || ::statx(file.get(), "", AT_EMPTY_PATH, STATX_CTIME, &status) != 0) {
      return refusal();
    }
    await_next_tick(nanoseconds_of(status.stx_ctime));
    std::vector<char> piece(std::min<std::size_t>(block.size(), 256U << 10U));
    for (std::uint64_t done = 0; done < block.size();) {
      const ssize_t size = ::pread(file.get(), piece.data(),
                                   std::min<std::uint64_t>(piece.size(), block.size() - done),
                                   static_cast<off_t>(block.offset() + done));
      if (size < 0) return refusal();
      if (size == 0) break;
      sink({piece.data(), static_cast<std::size_t>(size)});
      done += size;
    }
    return {};
  }

  const FolderSource source_;
};

}  // namespace

Result<FolderSource> find_folder(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path root = std::filesystem::canonical(path, error);
  if (error) return fail(error.value(), error.message());
  const Descriptor folder(::open(root.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return fail(errno, std::generic_category().message(errno));
  return FolderSource{root, is_root_of_mount(folder)};
}

std::unique_ptr<Origin> make_folder_origin(FolderSource source) {
  return std::make_unique<FolderOrigin>(std::move(source));
}

}  // namespace lrufs::origin
