#pragma once

#include <absl/cleanup/cleanup.h>

#include <utility>

#include "fs/cache/api/config.h"
#include "fs/cache/file/file_ops.h"
#include "fs/cache/file/page_filler.h"
#include "fs/cache/persist/admission.h"
#include "fs/cache/persist/loader.h"
#include "fs/cache/persist/settings.h"
#include "fs/cache/persist/snapshot.h"

namespace lrufs::cache {

// What eviction must know of one call. The call's work fills in the nodes.
struct Operation {
  bool may_add = true;  // or else it only opens, closes or removes, and no limit can refuse it
  pid_t thread = 0;     // the caller, or the opener of its handle
  NodeRef grown;
  bool is_shielded = false;

  // It has grown, or has got a name, and must not be its own victim before the answer.
  void shield(Node& node) {
    grown = &node;
    is_shielded = true;
  }
};

// The parts of a local cache, joined. Each uses only those declared before it. One thread owns them
// all, so none has a lock. Nothing outside fs/cache sees them.
struct Parts {
  Parts(Config given, KernelCache& kernel_cache, EventLoop& event_loop, store::Store& opened,
        Settings remembered, policy::Rules compiled);

  // The one path of every change: it catches up with time and exits, does `work`, regroups, and
  // evicts. The journal hears of each step as it is made. Gives what `work` gives.
  template <typename Work>
  auto perform(Operation operation, Work&& work) {
    if (operation.may_add) backlog.catch_up(operation.thread);
    const Before before{stale.additions(), remover.removals()};
    const absl::Cleanup afterwards = [&] { conclude(operation, before); };
    return work(operation);
  }
  // The same once the store takes such a change, with a reply. That is EIO if it never will.
  template <typename T, typename Work>
  void change(store::Change kind, Operation operation, Reply<T> reply, Work work) {
    admit(kind, [this, operation = std::move(operation), reply = std::move(reply),
                 work = std::move(work)](const Result<>& admitted) {
      reply(admitted.and_then([&]() -> Result<T> { return perform(operation, work); }));
    });
  }
  // Calls `work` with success once the store takes such a change, or with EIO if it never will.
  template <typename Work>
  void admit(store::Change kind, Work work) {
    if (admission.is_open(kind)) return work(Result<>());
    admission.wait(kind, 0, std::move(work));
  }

  // These leave what they call for to the backlog. The first remembers the limits.
  void set_limits(const policy::Limits& changed);
  void free_disk(std::uint64_t bytes);
  void lose_damaged(const std::vector<InodeNumber>& numbers);

  [[nodiscard]] Loader loader();
  [[nodiscard]] LiveState live_state();

  const Config config;
  Settings settings;
  Timestamp mounted_at;
  KernelCache& kernel;
  EventLoop& loop;
  store::Store& store;
  const policy::Rules rules;
  std::shared_ptr<Processes> chosen_processes;
  Processes& processes = *chosen_processes;

  // tree
  NodeEvents events;
  DirtyNodes dirty;
  Tree tree{store, dirty, loop};

  // entry
  Entries entries{tree.root().directory()};
  Accounts accounts{entries, settings.quotas};
  StaleFolders stale{entries};
  Spared spared{entries};
  ProcessTable table{processes, entries, spared};
  Tiers tiers{{tree.root().directory(), entries, accounts, dirty, table}, settings.policy};
  LruOrder order{entries, dirty, spared, tiers};
  Stems stems{entries, dirty, table};
  Dependencies dependencies{rules, kernel, tree, order};
  FolderInference inference{{tree, dirty, entries, table, processes}, rules.has_defaults()};
  Grouper grouper{
      {rules, tree, dirty, entries, stale, table, order, stems, accounts, dependencies, inference}};
  Regrouper regrouper{{tree, stale, order, grouper, events}};

  // stats
  EventCounters counters{accounts, settings.policy};
  RemovalHistory history{tree};

  // evict
  Marks marks{tree, stems, dirty};
  Remover remover{
      {kernel, tree, dirty, entries, stems, grouper, dependencies, counters, history, marks}};
  Evictor evictor{{tree, entries, accounts, spared, table, order, dependencies, inference,
                   regrouper, marks, remover}};
  Backlog backlog{{loop, kernel, entries, table, inference, regrouper, marks, remover, evictor}};
  const LimitCheck limits{{rules, entries, accounts, grouper, backlog}};
  RoomMaker room{{entries, stale, regrouper, evictor, backlog, limits}};
  Rejections rejections{counters, history};

  // names and file
  NameOps names{{store, tree, entries, table, order, grouper, dependencies, inference, marks,
                 remover, limits, room, rejections, counters, processes, events}};
  FileIo io{{store, dirty, tree.holes(), entries, table, inference, limits, room, rejections,
             evictor, processes},
            [this](InodeNumber number) { loop.post([this, number] { lose_damaged({number}); }); }};
  PageFiller pages{store, kernel};
  OpenQueue open_queue{loop, processes, config.wait};
  Retries retries{loop,
                  [this](pid_t thread, bool joins) { journal.add(saved::Retry{thread, joins}); }};
  CloseClassifier classifier{processes, entries, accounts};
  FileOps files{{store,        kernel,     tree,     dirty,      entries,   table,  order, grouper,
                 dependencies, inference,  counters, evictor,    remover,   limits, room,  names,
                 io,           open_queue, retries,  classifier, processes, events}};
  HandleTable<DirectoryHandle> listings;

  // persist
  MetadataWriter writer{{store, loop, tree, dirty, table, marks}};
  Admission admission{store, loop, writer};
  Journal journal{{store, loop, kernel, dirty, writer}};

 private:
  struct Before {
    std::uint64_t stale_folders = 0;
    std::uint64_t removals = 0;
  };

  void conclude(const Operation& operation, const Before& before);

  pid_t last_writer_ = 0;
  Timestamp last_written_at_ = 0;
};

}  // namespace lrufs::cache
