#include "fs/cache/cache.h"

#include "fs/cache/persist/loader.h"
#include "fs/cache/remote/remote_cache.h"
#include "fs/util/clock.h"

namespace lrufs::cache {

// What must exist before the cache can: the store, and the loop that carries its events.
struct Cache::Base {
  store::Events events() {
    return {
        .room_changed = [this] { loop.post([this] { cache->contents.resume_writes(); }); },
        .short_of_disk =
            [this](std::uint64_t bytes) {
              loop.post([this, bytes] {
                const std::uint64_t freed = cache->evictor.free_disk(bytes);
                cache->journal.commit();
                store->evicted(freed);
              });
            },
        .damaged =
            [this](std::vector<InodeNumber> numbers) {
              loop.post([this, all = std::move(numbers)] { cache->evictor.lose_damaged(all); });
            },
    };
  }

  Loop loop;
  std::unique_ptr<store::Store> store;
  Cache* cache = nullptr;
};

Result<std::unique_ptr<Cache>> Cache::open(const Config& config, Kernel& kernel) {
  // First, so that wrong settings change nothing, and the server answers while the store loads.
  std::unique_ptr<remote::Tier> tier;
  if (config.remote) {
    auto where = remote::load_settings(config.remote->url);
    if (!where) return fail(where.error());
    where->proxy = config.remote->proxy;
    tier = std::make_unique<remote::Tier>(std::move(*where));
  }

  auto base = std::make_unique<Base>();
  auto store = store::Store::open(config.store, base->events());
  if (!store) return fail(store.error());
  base->store = std::move(*store);

  Settings settings = Settings::decode(base->store->settings());
  if (config.rules) settings.rules = *config.rules;
  auto rules = policy::Rules::compile(settings.rules.user_rules, settings.rules.defaults,
                                      config.mount_point.string());
  if (!rules) return fail(EINVAL, rules.error().message);

  std::unique_ptr<Cache> cache(
      new Cache(config, kernel, std::move(base), std::move(settings), std::move(*rules)));
  if (auto loaded = cache->load(); !loaded) return fail(loaded.error());
  cache->store.start();
  if (tier) cache->sharing = std::make_unique<Sharing>(*cache, std::move(tier));
  return cache;
}

Cache::Cache(Config config, Kernel& kernel_cache, std::unique_ptr<Base> base, Settings settings,
             policy::Rules rules)
    : config_(std::move(config)),
      settings_(std::move(settings)),
      opened_at_(now()),
      base_(std::move(base)),
      kernel(kernel_cache),
      loop(base_->loop),
      store(*base_->store),
      journal(store, loop),
      tree(store, journal, loop),
      ledger(journal),
      ties(kernel, tree, ledger, config_.mount_point),
      grouper(std::move(rules), tree, journal, ledger, ties, meter),
      remover({loop, kernel, tree, ledger, grouper, ties, meter, history, fillers}),
      evictor(loop, tree, ledger, remover),
      names({store, tree, ledger, grouper, evictor, ties, meter, fillers, processes, events}),
      contents({store, loop, kernel, journal, ledger, evictor, remover, meter, processes}),
      turns(loop, config_.wait),
      closers(processes, ledger.budget(), config_.mount_point),
      files({store, kernel, journal, tree, ledger, grouper, evictor, remover, names, contents,
             turns, closers, ties, meter, processes, events}) {
  base_->cache = this;
}

Cache::~Cache() {
  loop.close();
}

Result<> Cache::load() {
  Loader loader({store, journal, tree, ledger, grouper, evictor});
  auto loaded = loader.read().and_then(
      [this] { return check_unit(config_.limits, ledger.budget().total.bytes); });
  if (!loaded) return loaded;
  loader.recover();

  set_limits(settings_.limits.with(config_.limits));
  while (evictor.evict_next() || evictor.expire()) end_turn();
  remover.finish();
  journal.commit();
  return {};
}

void Cache::set_limits(const policy::Limits& limits) {
  // In their turn, they would first push out everything older.
  if (limits.entry_limit() < settings_.limits.entry_limit()) {
    for (Entry* entry = ledger.line().oldest(); entry != nullptr;
         entry = ledger.line().after(*entry)) {
      if (entry->bytes > limits.entry_limit()) ledger.doom(*entry, Cause::kSize);
    }
  }
  settings_.limits = limits;
  ledger.set_limits(limits);
  meter.set_limits(limits);
  store.set_size_limit(limits.max_size == policy::kUnlimited ? std::nullopt
                                                             : std::optional(limits.max_size));
  store.save_settings(settings_.encode());
}

Result<> Cache::close(Ending ending) {
  turns.cancel_all();
  contents.cancel_writes();
  if (sharing) sharing->offers().cancel_downloads();
  files.release_all(ending);
  if (sharing) {
    journal.commit();  // the wait for uploads may be cut short
    sharing->close();
  }
  loop.close();
  remover.finish();
  journal.commit_all();
  return store.close();
}

}  // namespace lrufs::cache
