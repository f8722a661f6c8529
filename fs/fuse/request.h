#pragma once

#include <absl/container/btree_map.h>

#include <chrono>

#include "fs/cache/cache.h"
#include "fs/fuse/call_watch.h"
#include "fs/fuse/libfuse.h"
#include "fs/fuse/status_files.h"
#include "fs/origin/mirror.h"

// What all handlers share. A handler translates and replies, and decides nothing.
namespace lrufs::fuse {

struct Context {
  cache::Cache& cache;
  origin::Mirror* mirror;  // null without an origin
  StatusFiles& status;
  const cache::NodeIds& ids;
  CallWatch& calls;  // those whose answer is up to the cache

  std::uint64_t granted = 0;  // as in the Connection

  // Of the request that is being handled.
  std::uint64_t number = 0;
  std::string_view bytes;

  // The calls that can wait for long, by number. The next daemon begins them again.
  absl::btree_map<std::uint64_t, std::string> repeatable;
};

// Only lrufs changes the tree behind the kernel's back, and it says so when it does.
inline constexpr double kForever = 1e9;
// How long the kernel may remember that a name is absent, or only in the remote. With the age
// of the tier's listings, it keeps within the 10 s after which an upload must show.
inline constexpr double kRemoteSeconds = 2;

inline Context& context_of(fuse_req_t request) {
  return *static_cast<Context*>(fuse_req_userdata(request));
}

inline cache::Cache& cache_of(fuse_req_t request) {
  return context_of(request).cache;
}

inline cache::InodeNumber number_of(fuse_req_t request, fuse_ino_t id) {
  return context_of(request).ids.number_of(id);
}

inline cache::HandleId handle_of(const fuse_file_info* file) {
  return cache::HandleId{file->fh};
}

cache::Caller caller_of(fuse_req_t request);
// A mount that can be idmapped names the user only in requests that make a node. This asks /proc
// for the others, and gives a user that nobody is if that does not tell.
uid_t user_of(fuse_req_t request);
struct stat stat_of(const cache::NodeInfo& node);
fuse_entry_param entry_of(fuse_req_t request, const cache::NodeInfo& node);

// Replies with the error, or with success.
void reply(fuse_req_t request, const Result<>& result);
// Gives the kernel a reference to the node, or gives that back to the cache.
void reply_entry(fuse_req_t request, const cache::NodeInfo& node);
void reply_attributes(fuse_req_t request, const cache::NodeInfo& node);
void reply_bytes(fuse_req_t request, std::string_view bytes);
void reply_space(fuse_req_t request, const cache::Space& space);

// Gives the cache a way to reply: with the error, or else by `send`.
template <typename Send>
auto reply_to(fuse_req_t request, Send send, std::chrono::milliseconds allowance = {}) {
  CallWatch::Counter& unanswered = context_of(request).calls.begin(allowance);
  return [request, send = std::move(send), &unanswered](const auto& result) {
    if (!result) {
      reply(request, fail(result.error()));
    } else if constexpr (std::is_invocable_v<Send, fuse_req_t>) {
      send(request);
    } else {
      send(request, *result);
    }
    --unanswered;
  };
}

inline cache::Reply<> reply_to(fuse_req_t request) {
  return reply_to(request, [](fuse_req_t to) { reply(to, {}); });
}

// The same for a call that is handed over if it still waits at a reload. It replies on the loop.
template <typename Send>
auto repeatable_reply_to(fuse_req_t request, Send send, std::chrono::milliseconds allowance) {
  Context& context = context_of(request);
  context.repeatable.emplace(context.number, context.bytes);
  return [request, &context, number = context.number,
          answer = reply_to(request, std::move(send), allowance)](const auto& result) {
    const bool is_handed_over = context.repeatable.erase(number) == 0;
    is_handed_over ? fuse_reply_none(request) : answer(result);
  };
}

// All but those of extended attributes, for a cache that programs write to.
fuse_lowlevel_ops ordinary_handlers();
fuse_lowlevel_ops origin_handlers();
// Each fills in one family of handlers.
void add_name_handlers(fuse_lowlevel_ops& handlers);
void add_file_handlers(fuse_lowlevel_ops& handlers);
void add_directory_handlers(fuse_lowlevel_ops& handlers);
void add_attribute_handlers(fuse_lowlevel_ops& handlers);
void add_xattr_handlers(fuse_lowlevel_ops& handlers);

}  // namespace lrufs::fuse
