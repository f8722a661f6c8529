#include "fs/fuse/filesystem.h"

#include <optional>

#include "fs/cache/cache.h"
#include "fs/fuse/notifier.h"
#include "fs/fuse/request.h"
#include "fs/fuse/server.h"
#include "fs/fuse/session.h"
#include "fs/fuse/status_files.h"

namespace lrufs::fuse {

struct Filesystem::Parts {
  Parts(std::unique_ptr<Notifier> kernel, std::unique_ptr<cache::Cache> loaded)
      : notifier(std::move(kernel)), cache(std::move(loaded)) {}

  std::unique_ptr<Notifier> notifier;
  std::unique_ptr<cache::Cache> cache;
  cache::Admin admin{*cache};
  RequestCounts counts;
  StatusFiles status{*cache, counts};
  Context context{*cache, status};
  Session session;
  std::optional<Server> server;
};

Result<std::unique_ptr<Filesystem>> Filesystem::mount(const cache::Config& config,
                                                      const MountOptions& options) {
  auto notifier = std::make_unique<Notifier>();
  auto cache = cache::Cache::open(config, *notifier);
  if (!cache) return fail(cache.error());
  auto parts = std::make_unique<Parts>(std::move(notifier), std::move(*cache));

  auto session = mount_session(config.mount_point, options, parts->context);
  if (!session) return fail(session.error());
  parts->session = std::move(*session);
  parts->server.emplace(parts->session.get(), *parts->cache, *parts->notifier, parts->counts);
  return std::unique_ptr<Filesystem>(new Filesystem(std::move(parts)));
}

Filesystem::Filesystem(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Filesystem::~Filesystem() = default;

// The store closes first, so that whoever sees the mount go can mount it again at once.
Result<> Filesystem::run() {
  parts_->cache->start();
  cache::Ending ending = parts_->server->run();
  // `umount -f` on a busy mount ends the connection, but closes no file.
  if (parts_->session.get_deleter().is_mounted()) ending = cache::Ending::kStopped;
  parts_->notifier->join();
  auto closed = parts_->cache->close(ending);
  parts_->session.reset();
  return closed;
}

void Filesystem::stop() {
  parts_->server->stop();
}

std::string Filesystem::remote_warning() const {
  return parts_->cache->remote_warning();
}

cache::Admin& Filesystem::admin() {
  return parts_->admin;
}

}  // namespace lrufs::fuse
