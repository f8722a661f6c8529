#include "fs/origin/source/source.h"

#include <fmt/format.h>

#include "fs/origin/source/bucket_origin.h"
#include "fs/origin/source/folder_origin.h"
#include "fs/origin/source/threads.h"
#include "fs/util/mounts.h"

namespace lrufs::origin {
namespace {

Result<Source> reach_bucket(const cache::OriginChoice& choice) {
  Source source{choice.source.substr(0, choice.source.find_last_not_of('/') + 1)};
  return connect(source, choice)
      .and_then([](const std::unique_ptr<Origin>& bucket) { return bucket->stat(""); })
      .map([&](const Attributes& /*root*/) { return source; });
}

Result<Source> reach_folder(const std::string& path) {
  const auto found = std::make_shared<Result<FolderSource>>();
  const auto look = [found, path] {
    let_go_of_descriptors(-1);
    *found = find_folder(path);
  };
  if (!ends_within(kLongestSilence, look)) return fail(EIO, "it does not answer; check its server");
  if (!*found) {
    return fail(EIO, found->error().message + "; name a folder that you can read, or a bucket");
  }
  return Source{(*found)->root, (*found)->is_mount_point};
}

// The daemon would read from itself, or change the origin.
Result<> require_apart(const Source& source, const std::filesystem::path& own, const char* what) {
  const std::vector<Mount> mounts = read_mounts().value_or(std::vector<Mount>());
  if (!is_within(own, source.name, mounts) && !is_within(source.name, own, mounts)) return {};
  return fail(EINVAL, fmt::format("it overlaps {0} {1}; put {0} outside it", what, own.native()));
}

}  // namespace

Result<Source> find_source(const cache::Config& config) {
  const cache::OriginChoice& choice = *config.origin;
  const auto check_places = [&](const Source& source) {
    return require_apart(source, config.mount_point, "the mount point")
        .and_then([&] {
          const auto& store = config.store.folder;
          return store ? require_apart(source, *store, "the store") : Result<>();
        })
        .map([&] { return source; });
  };
  return (choice.is_bucket() ? reach_bucket(choice)
                             : reach_folder(choice.source).and_then(check_places))
      .map_error([&](const Error& error) {
        return Error{EIO,
                     fmt::format("cannot use the origin {}: {}", choice.source, error.message)};
      });
}

Result<> require_log_outside(const cache::OriginChoice& choice, const std::filesystem::path& log) {
  if (choice.is_bucket()) return {};
  const auto real = std::make_shared<std::filesystem::path>();
  const auto resolve = [real, path = choice.source] {
    let_go_of_descriptors(-1);
    std::error_code error;
    *real = std::filesystem::canonical(path, error);
  };
  const bool is_resolved = ends_within(std::chrono::seconds(1), resolve) && !real->empty();
  const std::vector<Mount> mounts = read_mounts().value_or(std::vector<Mount>());
  if (!is_within(log, is_resolved ? real->native() : choice.source, mounts)) return {};
  return fail(EINVAL,
              fmt::format("the log {} is inside the origin {}; give a --log-file outside it",
                          log.native(), choice.source));
}

Result<std::unique_ptr<Origin>> connect(const Source& source, const cache::OriginChoice& choice) {
  if (!choice.is_bucket()) {
    return make_folder_origin({source.name, source.is_mount_point, choice.has_other_users});
  }
  return remote::load_settings(source.name).map([&](remote::Settings settings) {
    settings.proxy = choice.proxy;
    return make_bucket_origin(settings);
  });
}

}  // namespace lrufs::origin
