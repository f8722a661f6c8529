// `lrufs fetch`, on the command's own thread. It lists and sorts here, and the Prefetcher does the
// rest on the cache's thread.

#include <thread>

#include "fs/cache/admin.h"
#include "fs/cache/admin/on_loop.h"
#include "fs/cache/cache.h"
#include "fs/cache/remote/newest_files.h"
#include "fs/cache/remote/remote_cache.h"

namespace lrufs::cache {
namespace {

// About 100,000 files. A folder with more is listed again after each batch, until none is left that
// fits.
constexpr std::size_t kBatchMemory = 10U << 20U;
constexpr std::chrono::milliseconds kTurnCheck{100};

Result<> check_folder(Parts& parts, const std::string& path) {
  const std::string folder = path + '/';
  for (auto end = folder.find('/'); end != std::string::npos; end = folder.find('/', end + 1)) {
    const std::string above = folder.substr(0, end);
    const Node* node = parts.tree.find(above);
    if (node == nullptr) break;
    if (!node->is_directory())
      return fail(ENOTDIR, above + " is no folder; name a folder to fetch");
  }
  return {};
}

class Fetching {
 public:
  using Progress = std::function<bool(const Fetched&)>;

  Fetching(Parts& parts, RemoteCache& remote, const std::string& folder, const Progress& progress)
      : parts_(parts),
        remote_(remote),
        prefetcher_(remote.prefetcher()),
        folder_(folder),
        progress_(progress) {}

  Result<Fetched> run(pid_t client) {
    if (const Result<> turn = await_turn(client); !turn) return fail(turn.error());
    const Result<> fetched = fetch_batches();
    const Result<> ended = end_turn();
    return (fetched ? ended : fetched).map([&] { return totals_; });
  }

 private:
  Result<> await_turn(pid_t client) {
    for (;; std::this_thread::sleep_for(kTurnCheck)) {
      const Result<bool> begun = on_loop<bool>(parts_, [&] {
        return check_folder(parts_, folder_).and_then([&] {
          return prefetcher_.begin(client, folder_);
        });
      });
      if (!begun) return fail(begun.error());
      if (*begun) return {};
      if (!progress_(totals_)) return fail(ECANCELED);
    }
  }

  Result<> end_turn() {
    const auto stop = [&] {
      prefetcher_.cancel();
      return Result<>();
    };
    return on_loop<void>(parts_, stop).and_then([&] {
      return in_slices(parts_, [&] { return prefetcher_.step_to_end(); });
    });
  }

  Result<> fetch_batches() {
    for (bool is_first = true, has_more = true; has_more; is_first = false) {
      if (Result<> listed = list(is_first); !listed) return listed;
      has_more = newest_.has_overflowed();
      if (Result<> downloaded = download(newest_.take_batch()); !downloaded) return downloaded;
    }
    return {};
  }

  Result<> list(bool is_first) {
    listed_ = 0;
    for (std::string token;;) {
      Result<remote::FilePage> page = remote_.list(folder_, token);
      if (!page && page.error().code == ECANCELED) return fail(ESHUTDOWN);
      if (!page) return fail(EIO, "cannot list the bucket: " + page.error().message);
      listed_ += page->files.size();
      Result<> taken = offer_wanted(page->files, is_first).and_then([&] {
        return report(Fetched::Stage::kListing);
      });
      if (!taken || page->next.empty()) return taken;
      if (page->next == token) {
        return fail(EIO, "the server's listing does not end; check AWS_ENDPOINT_URL");
      }
      token = std::move(page->next);
    }
  }

  Result<> offer_wanted(std::vector<remote::ListedFile>& files, bool is_first) {
    auto next = files.begin();
    return in_slices(parts_, [&] {
      if (next == files.end()) return false;
      if (prefetcher_.is_wanted(*next, is_first)) newest_.offer(std::move(*next));
      ++next;
      return true;
    });
  }

  Result<> download(std::vector<remote::ListedFile> batch) {
    Result<> going = on_loop<void>(parts_, [&] {
      prefetcher_.queue(std::move(batch));
      return Result<>();
    });
    for (bool has_more = true; going && has_more; has_more = totals_.queued > 0) {
      going = parts_.loop.await([&](const Done& done) { prefetcher_.wait(done); }).and_then([&] {
        return report(Fetched::Stage::kDownloading);
      });
    }
    return going;
  }

  // It also waits for a store that is behind.
  Result<> report(Fetched::Stage stage) {
    const auto look = [&](const Done& done) {
      if (const Result<Fetched> totals = prefetcher_.totals(); !totals)
        return done(fail(totals.error()));
      parts_.admit(store::Change::kMetadata, [&, done](const Result<>& admitted) {
        if (!admitted) return done(fail(EIO, "the store cannot be written; see 'lrufs stats'"));
        done(prefetcher_.totals().map([&](const Fetched& totals) { totals_ = totals; }));
      });
    };
    return parts_.loop.await(look).and_then([&] {
      totals_.stage = stage;
      totals_.listed = listed_;
      return progress_(totals_) ? Result<>() : fail(ECANCELED);
    });
  }

  Parts& parts_;
  RemoteCache& remote_;
  Prefetcher& prefetcher_;
  const std::string& folder_;
  const Progress& progress_;
  NewestFiles newest_{kBatchMemory};
  std::uint64_t listed_ = 0;
  Fetched totals_;
};

}  // namespace

Result<Fetched> Admin::fetch(const std::string& path,
                             const std::function<bool(const Fetched&)>& progress, pid_t client) {
  if (cache_.remote() == nullptr) {
    return fail(EINVAL, "the cache has no remote; mount it with --remote s3://BUCKET/PREFIX");
  }
  return Fetching(parts(), *cache_.remote(), path, progress).run(client);
}

}  // namespace lrufs::cache
