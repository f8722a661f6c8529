#pragma once

#include <utility>

#include "fs/cache/api/config.h"
#include "fs/cache/file/file_ops.h"
#include "fs/cache/file/page_filler.h"
#include "fs/cache/persist/admission.h"
#include "fs/cache/persist/loader.h"
#include "fs/cache/persist/settings.h"
#include "fs/cache/persist/snapshot.h"

namespace lrufs::cache {

// The parts of a local cache, joined. Each uses only those declared before it. One thread owns them
// all, so none has a lock. Nothing outside fs/cache sees them.
struct Parts {
  Parts(Config given, KernelCache& kernel_cache, EventLoop& event_loop, store::Store& opened,
        Settings remembered, policy::Rules compiled);

  // Calls `work` with success once the store takes such a change, or with EIO if it never will.
  template <typename Work>
  void admit(store::Change change, Work work) {
    if (admission.is_open(change)) return work(Result<>());
    admission.wait(change, 0, std::move(work));
  }

  // The last step of every operation that may have added to the cache or let go of an entry, before
  // its reply. It evicts for `grown`, which may be null.
  void end_operation(Node* grown);
  // The same for a node that has just got a name, and must not be its own victim.
  void end_operation_sparing(Node& grown);

  // Remembers them. What they call for is left to the evictor's backlog.
  void set_limits(const policy::Limits& changed);
  [[nodiscard]] Loader loader();
  [[nodiscard]] LiveState live_state();

  const Config config;
  Settings settings;
  Timestamp mounted_at;
  KernelCache& kernel;
  EventLoop& loop;
  store::Store& store;
  policy::Rules rules;
  std::shared_ptr<Processes> chosen_processes;
  Processes& processes = *chosen_processes;

  // tree
  NodeEvents events;
  DirtyNodes dirty;
  Tree tree{store, dirty, loop};

  // entry
  Entries entries{tree.root().directory()};
  Accounts accounts{entries};
  Tiers tiers{{tree.root().directory(), entries, accounts, dirty}, settings.policy};
  LruOrder order{entries, dirty, tiers};
  Stems stems{entries, dirty};
  Dependencies dependencies{kernel, tree, order, config.mount_point};
  FolderInference inference{rules, tree, entries, dirty, loop, processes};
  Grouper grouper{{rules, tree, dirty, entries, order, stems, accounts, dependencies, inference}};
  Regrouper regrouper{{loop, tree, order, grouper, events}};

  // stats
  EventCounters counters{accounts};
  RemovalHistory history{tree};

  // evict
  GroupWriters group_writers;
  Marks marks{tree, stems, dirty};
  Remover remover{{loop, kernel, tree, dirty, entries, stems, grouper, dependencies, inference,
                   counters, history, group_writers, marks}};
  Evictor evictor{{loop, kernel, tree, entries, order, accounts, inference, regrouper, marks,
                   remover, group_writers}};
  LimitCheck limits{{rules, entries, accounts, inference, grouper, evictor, counters, history}};

  // names and file
  NameOps names{{store, tree, entries, order, grouper, regrouper, dependencies, inference, limits,
                 counters, group_writers, processes, events}};
  FileIo io{{store, loop, tree, dirty, entries, inference, limits, evictor, processes}};
  PageFiller pages{store, kernel};
  OpenQueue open_queue{loop, config.wait};
  CloseClassifier classifier{processes, entries, accounts};
  FileOps files{{store, kernel, tree, dirty, entries, order, grouper, dependencies, inference,
                 counters, evictor, remover, names, io, open_queue, classifier, processes, events}};
  HandleTable<DirectoryHandle> listings;

  // persist
  MetadataWriter writer{{store, loop, dirty, accounts, marks}};
  Admission admission{store, loop, writer};
  Journal journal{{loop, kernel, dirty, writer}};
};

}  // namespace lrufs::cache
