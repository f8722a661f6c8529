#pragma once

#include <absl/container/flat_hash_map.h>

#include "fs/cache/cache.h"
#include "fs/cache/remote/remote_cache.h"
#include "fs/fuse/libfuse.h"
#include "fs/fuse/status_files.h"

namespace lrufs::fuse {

// What the handlers work on.
struct Context {
  struct OpenDirectory {
    cache::NodeRef node;
    // Names made after a listing began are left out, so that it ends however fast they come.
    std::uint64_t last_cookie = 0;
  };

  cache::Cache& cache;
  StatusFiles& status;
  absl::flat_hash_map<std::uint64_t, OpenDirectory> listings;  // by file handle
  std::uint64_t last_listing = 0;
};

// Only lrufs changes the tree behind the kernel's back, and it says so when it does.
inline constexpr double kForever = 1e9;

inline Context& context_of(fuse_req_t request) {
  return *static_cast<Context*>(fuse_req_userdata(request));
}

inline cache::Cache& cache_of(fuse_req_t request) {
  return context_of(request).cache;
}

inline cache::Node& node_of(fuse_req_t request, fuse_ino_t id) {
  return id == FUSE_ROOT_ID ? cache_of(request).tree.root() : at_address<cache::Node>(id);
}

inline double attribute_timeout_of(const cache::Node& node) {
  return cache::Ties::watches(node) ? 0 : kForever;
}

cache::Caller caller_of(fuse_req_t request);

struct stat stat_of(const cache::Node& node);
cache::Timestamp timestamp_of(const timespec& time);
fuse_entry_param entry_of(const cache::Node& node);

// Replies with the error, or with success.
void reply(fuse_req_t request, const Result<>& result);
// The same, later and from any thread.
cache::Done reply_later(fuse_req_t request);
// Gives the kernel a reference to the node.
void reply_entry(fuse_req_t request, cache::Node& node);

using Need = cache::Offers::Need;
// For a node that is only in the shared tier: calls `retry` once it is here, or has proved a miss.
void after_fetch(fuse_req_t request, const cache::Node& node, Need need,
                 std::function<void()> retry);

// Each fills in one family of handlers.
void add_name_handlers(fuse_lowlevel_ops& handlers);
void add_file_handlers(fuse_lowlevel_ops& handlers);
void add_directory_handlers(fuse_lowlevel_ops& handlers);
void add_attribute_handlers(fuse_lowlevel_ops& handlers);

}  // namespace lrufs::fuse
