#pragma once

#include <functional>
#include <string>

#include "fs/cache/inspect/inspect.h"
#include "fs/util/slice.h"

// How another thread has the cache's thread work for it, and waits.
namespace lrufs::cache {

// Gives what `work` gives.
template <typename T = void>
Result<T> on_loop(Parts& parts, const std::function<Result<T>()>& work) {
  Result<T> outcome;
  const Result<> ran = parts.loop.await([&](const Done& done) {
    outcome = work();
    done({});
  });
  if (!ran) return fail(ran.error());
  return outcome;
}

// Calls `step` until it gives false. After each slice it calls `between` on this thread, which
// gives whether to go on. Waiting for the kernel to hear of each slice's victims keeps the queue of
// invalidations short, so that no close() waits behind millions.
inline Result<> in_slices(
    Parts& parts, const std::function<bool()>& step,
    const std::function<bool()>& between = [] { return true; }) {
  for (bool more = true; more;) {
    auto ran = parts.loop.await([&](const Done& done) {
      more = run_slice(step);
      parts.kernel.after_invalidations([done] { done({}); });
    });
    if (!ran) return ran;
    if (!between()) break;
  }
  return {};
}

inline Result<> await_catching_up(Parts& parts) {
  bool has_begun = false;
  return in_slices(parts, [&] {
    if (!std::exchange(has_begun, true)) parts.backlog.catch_up();
    return parts.backlog.settle();
  });
}

inline tl::unexpected<Error> not_the_users() {
  return fail(EACCES,
              "that is not in a folder that you own or can read; name one that is, or run this as "
              "the cache's owner or as root");
}

inline Result<InodeNumber> number_at(Parts& parts, const std::string& path, const Access& access) {
  return on_loop<InodeNumber>(parts, [&]() -> Result<InodeNumber> {
    if (!access.may_inspect()) return not_the_users();
    if (const Node* node = parts.tree.find(path)) return node->number;
    return fail(ENOENT);
  });
}

}  // namespace lrufs::cache
