#include "fs/cache/parts.h"

#include "fs/util/clock.h"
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
      chosen_processes(config.processes ? config.processes : std::make_shared<SystemProcesses>()) {
  entries.set_limits(settings.limits);
  events.moved = [this](policy::PathHash from, const Link& to) { counters.moved(from, to); };
}

void Parts::end_operation(Node* grown) {
  const std::uint64_t removals = remover.removals();
  const bool is_done = evictor.enforce_limits(grown);
  if (OpenFile* file = grown != nullptr ? grown->open_file() : nullptr) {
    file->caused_removal |= remover.removals() != removals;
    file->left_backlog |= !is_done;
  }
}

void Parts::end_operation_sparing(Node& grown) {
  if (!evictor.may_be_due()) return;
  {
    const Entries::InUse in_use(entries, grown);
    end_operation(&grown);
  }
  evictor.enforce_limits_soon();
}

void Parts::set_limits(const policy::Limits& changed) {
  settings.limits = changed;
  evictor.set_limits(changed);
  counters.set_limits(changed);
  store.set_size_limit(changed.max_size == policy::kUnlimited ? std::nullopt
                                                              : std::optional(changed.max_size));
  store.save_settings(settings.encode());
}

Loader Parts::loader() {
  return Loader({store, processes, dirty, tree, entries, order, accounts, inference, grouper, marks,
                 evictor});
}

LiveState Parts::live_state() {
  return {mounted_at, kernel,  dirty,    tree,     entries,       accounts,
          inference,  grouper, counters, history,  group_writers, marks,
          evictor,    names,   files,    listings, writer};
}

}  // namespace lrufs::cache
