#include "fs/cache/cache.h"

#include "fs/cache/inspect/inspect.h"
#include "fs/cache/inspect/stats_survey.h"
#include "fs/cache/parts.h"
#include "fs/cache/persist/restorer.h"
#include "fs/cache/persist/rollback.h"
#include "fs/cache/remote/remote_cache.h"

namespace lrufs::cache {

Result<std::unique_ptr<Cache>> Cache::open(const Config& config, KernelCache& kernel,
                                           const Inheritance& inheritance) {
  // First, so that wrong settings make no store, and the server answers while the store loads.
  std::unique_ptr<remote::Tier> tier;
  if (config.remote) {
    auto connected = RemoteCache::connect(*config.remote, inheritance.state.empty());
    if (!connected) return fail(connected.error());
    tier = std::move(*connected);
  }

  std::unique_ptr<Cache> cache(new Cache);
  store::Options options = config.store;
  options.halves_buffers = config.remote || config.origin;
  auto store = store::Store::open(options, cache->store_events());
  if (!store) return fail(store.error());
  cache->store_ = std::move(*store);

  Settings settings = Settings::decode(cache->store_->settings());
  if (Result<> own = settings.adopt_origin(config); !own) return fail(own.error());
  if (config.rules) settings.rules = *config.rules;
  if (config.policy) settings.policy = *config.policy;
  auto rules = policy::Rules::compile(settings.rules.user_rules, settings.rules.defaults,
                                      config.mount_point.string());
  if (!rules) return fail(EINVAL, rules.error().message);

  cache->parts_ = std::make_unique<Parts>(config, kernel, cache->loop_, *cache->store_,
                                          std::move(settings), std::move(*rules));
  Parts& parts = *cache->parts_;
  const auto loaded =
      cache->load(inheritance)
          .and_then([&] { return check_units(config, parts.entries.budget().total.bytes); })
          .and_then([&] {
            if (tier) cache->remote_ = std::make_unique<RemoteCache>(parts, std::move(tier));
            if (cache->remote_) cache->remote_->restore(inheritance.state);
            const bool needs_journal = config.keep_alive && !config.origin;  // a mirror has its own
            return needs_journal ? cache->start_journal(inheritance.state) : Result<>();
          });
  if (!loaded) return fail(loaded.error());
  return cache;
}

Cache::Cache() = default;

Result<> Cache::load(const Inheritance& inheritance) {
  loader_ = std::make_unique<Loader>(parts_->loader());
  if (inheritance.state.empty()) return loader_->read({});
  Restorer restorer(parts_->live_state(), inheritance);
  return loader_->read(restorer.prepare()).map([&] {
    if (!restorer.follows_crash()) return restorer.restore(loader_->unfinished());
    rollback_ = std::make_unique<Rollback>(parts_->live_state(), inheritance.state,
                                           loader_->unfinished(), restorer.open_for_writing());
    restorer.restore(rollback_->lost());
    rollback_->invalidate(inheritance.state);
  });
}

Result<> Cache::start_journal(std::string_view inherited) {
  parts_->table.listener = [this](Item& item, const ProcessTable::Visit& visit) {
    parts_->journal.add(record_of(item, visit));
  };
  return parts_->journal.start(inherited, [this] {
    return checkpoint_of(parts_->live_state()) + (remote_ ? remote_->checkpoint() : "");
  });
}

// The store's threads answer through the parts, so they stop first.
Cache::~Cache() {
  loop_.close();
  remote_.reset();
  store_.reset();
}

store::Events Cache::store_events() {
  return {
      .room_changed = [this] { loop_.post([this] { parts_->admission.resume(); }); },
      .short_of_disk =
          [this](std::uint64_t bytes) { loop_.post([=, this] { parts_->free_disk(bytes); }); },
      .damaged =
          [this](std::vector<InodeNumber> numbers) {
            loop_.post([this, all = std::move(numbers)] { parts_->lose_damaged(all); });
          },
  };
}

void Cache::start() {
  const policy::Limits limits = parts_->settings.limits.with(config().limits);
  store_->set_size_limit(limits.max_size);  // or it would first reserve space for a larger cache
  store_->start();
  std::exchange(loader_, nullptr)->recover();
  if (rollback_) std::exchange(rollback_, nullptr)->repair();
  for (const auto& [path, when] : parts_->marks.lost_folders()) {
    parts_->journal.add(saved::LostFolder{path, when});
  }
  parts_->set_limits(limits);
  parts_->backlog.finish([this] { end_iteration(); });
  parts_->writer.commit();
  parts_->history.watchers().start_waiting();
}

Result<> Cache::close(Ending ending) {
  cancel_waiting();
  parts_->files.release_all(ending);
  if (remote_) {
    parts_->writer.commit();  // the wait for uploads may be cut short
    remote_->close();
  }
  finish_work();
  return store_->close(store::Tidying::kBrief);
}

Result<std::string> Cache::suspend() {
  cancel_waiting();
  const std::string shared = remote_ ? remote_->suspend() : "";
  parts_->backlog.finish([this] { end_iteration(); });  // commands may be waiting for it
  finish_work();
  std::string state = take_snapshot(parts_->live_state()) + shared;
  return store_->close().map([&] { return std::move(state); });
}

void Cache::cancel_waiting() {
  parts_->open_queue.cancel_all();
  parts_->admission.cancel_all();
  if (remote_) remote_->cancel_downloads();
}

void Cache::finish_work() {
  loop_.close();
  parts_->table.poll();
  while (parts_->backlog.settle() || parts_->remover.step()) end_iteration();
  parts_->writer.commit_all();
}

const Descriptor& Cache::journal() const {
  return parts_->journal.file();
}

const Config& Cache::config() const {
  return parts_->config;
}

RuleChoice Cache::remembered_rules() const {
  return Settings::decode(store_->settings()).rules;
}

Timestamp Cache::mounted_at() const {
  return parts_->mounted_at;
}

void Cache::end_iteration() {
  parts_->backlog.schedule();
  parts_->writer.commit_if_due();
  parts_->journal.trim_if_due();
}

bool Cache::is_saturated() const {
  return parts_->admission.is_saturated();
}

std::uint64_t Cache::progress() const {
  return parts_->remover.removals() + (remote_ ? remote_->pieces_received() : 0);
}

void Cache::stats(std::function<void(Stats)> done, const std::optional<User>& user,
                  std::string_view path) {
  const Access access(parts_->tree, user, path);
  survey_stats(*parts_, access, [this, access, done = std::move(done)](Stats stats) {
    if (stuck_check_) stats.stuck = stuck_check_();
    if (origin_stats_) origin_stats_(stats);
    if (remote_) stats.remote = remote_->stats();
    // A server's complaint may quote a name.
    if (access.is_restricted() && stats.remote && !stats.remote->warning.empty()) {
      stats.remote->warning = "something is wrong with the remote; the cache's owner can see what";
    }
    done(std::move(stats));
  });
}

Cache::EntrySlices Cache::entries(InodeNumber top) {
  return [walk = EntryWalk(*parts_, top), access = Access(parts_->tree, std::nullopt)]() mutable {
    return next_entries(walk, access);
  };
}

std::string Cache::rules_text() const {
  return parts_->rules.text();
}

std::vector<std::string> Cache::first_warnings() const {
  if (remote_) return remote_->first_warnings();
  if (!config().rules || parts_->rules.users_shares().empty()) return {};
  return {"there is none, so your share rules share nothing; give --remote s3://BUCKET/PREFIX"};
}

Result<std::vector<std::string>> Cache::last_warnings() const {
  return remote_ ? remote_->last_warnings() : std::vector<std::string>();
}

}  // namespace lrufs::cache
