#pragma once

#include <string>

#include "fs/cache/file/file_ops.h"
#include "fs/cache/persist/journal.h"

namespace lrufs::cache {

// The parts that hold state which the store does not.
struct LiveState {
  Timestamp& mounted_at;
  store::Store& store;
  KernelCache& kernel;
  DirtyNodes& dirty;
  Tree& tree;
  Entries& entries;
  Accounts& accounts;
  ProcessTable& table;
  Stems& stems;
  FolderInference& inference;
  EventCounters& counters;
  RemovalHistory& history;
  Marks& marks;
  Evictor& evictor;
  NameOps& names;
  FileOps& files;
  Retries& retries;
  HandleTable<DirectoryHandle>& listings;
  MetadataWriter& writer;
};

saved::File record_of(const Handle& handle, std::uint64_t request);
saved::Visit record_of(Item& item, const ProcessTable::Visit& visit);

// What a journal begins with: the statistics, and all that is open.
std::string checkpoint_of(const LiveState& live);
// All that the next daemon needs, once no work is left. It also gives the store a record of each
// node that would have none, so commit afterwards.
std::string take_snapshot(const LiveState& live);

}  // namespace lrufs::cache
