#include "fs/cache/parts.h"

#include "fs/util/clock.h"
#include "fs/util/slice.h"
#include "fs/util/system_processes.h"

namespace lrufs::cache {

Parts::Parts(Config given, KernelCache& kernel_cache, EventLoop& event_loop, store::Store& opened,
             Settings remembered, policy::Rules compiled)
    : config(std::move(given)),
      settings(std::move(remembered)),
      mounted_at(now()),
      kernel(kernel_cache),
      loop(event_loop),
      store(opened),
      rules(std::move(compiled)),
      chosen_processes(config.processes ? config.processes
                                        : std::make_shared<SystemProcesses>(config.mount_point)) {
  entries.set_limits(settings.limits);
  events.moved = [this](policy::PathHash from, const Link& to) { counters.moved(from, to); };
}

void Parts::conclude(const Operation& operation, const Before& before) {
  if (stale.additions() != before.stale_folders) run_slice([this] { return regrouper.step(); });
  if (operation.grown)
    std::tie(last_writer_, last_written_at_) = std::pair(operation.thread, now());
  evictor.begin_round();
  bool is_done = true;
  if (evictor.may_be_due()) {
    std::optional<Entries::InUse> shield;
    if (operation.is_shielded) shield.emplace(entries, *operation.grown);
    const pid_t process = operation.may_add ? processes.of(operation.thread) : 0;
    is_done = backlog.evict_for({.process = process, .by = operation.grown});
    shield.reset();
    if (operation.is_shielded && evictor.may_be_due()) backlog.evict_soon();
  }
  if (OpenFile* file = operation.grown ? operation.grown->open_file() : nullptr) {
    file->caused_removal |= remover.removals() != before.removals;
    file->left_backlog |= !is_done;
  }
}

void Parts::set_limits(const policy::Limits& changed) {
  settings.limits = changed;
  evictor.set_limits(changed);
  backlog.evict_soon(Demand::Kind::kCommand);
  counters.set_limits(changed);
  store.set_size_limit(changed.max_size);
  store.save_settings(settings.encode());
}

// A process that is writing right now has caused the shortage, and pays as for its own writes.
void Parts::free_disk(std::uint64_t bytes) {
  const pid_t process = is_older(last_written_at_, 1000) ? 0 : processes.of(last_writer_);
  evictor.free_disk(bytes, {Demand::Kind::kDisk, process, nullptr, store.disk_use().capacity},
                    [this](std::uint64_t freed) {
                      writer.commit();
                      store.evicted(freed);
                    });
  backlog.evict_soon();
}

void Parts::lose_damaged(const std::vector<InodeNumber>& numbers) {
  backlog.catch_up();
  for (const InodeNumber number : numbers) {
    const NodeRef node = tree.find(number);
    if (!node || !node->has_name() || node->is_root()) continue;
    spdlog::error("the stored bytes of {} are damaged; evicting it", path_of(*node));
    evictor.lose(*node, Cause::kDamaged);
  }
  backlog.evict_soon();
}

Loader Parts::loader() {
  return Loader({store, processes, dirty, tree, entries, order, accounts, inference, grouper, marks,
                 evictor});
}

LiveState Parts::live_state() {
  return {mounted_at, store, kernel,    dirty,    tree,    entries, accounts,
          table,      stems, inference, counters, history, marks,   evictor,
          names,      files, retries,   listings, writer};
}

}  // namespace lrufs::cache
