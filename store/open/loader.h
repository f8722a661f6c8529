#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

#include "store/gc/live_chunks.h"
#include "store/read/extent_index.h"
#include "store/rocks/database.h"
#include "store/write/transaction.h"

namespace lrufs::store {

// The counters to go on from, past all that a crash may have left behind.
Result<State> load_state(const Database& database);
// Fails if the database has lost transactions that the sync marker at this path saw synced.
Result<> verify_not_rolled_back(const State& state, const std::filesystem::path& sync_marker);
Result<Settings> load_settings(const Database& database);

// Reads all metadata once: visits the records, and fills `extent_index` and `live_chunks`. What a
// crash left to tidy goes into `repairs`, which must be the first transaction. Gives the number of
// records.
Result<std::uint64_t> load_files(const Database& database, const State& state,
                                 ExtentIndex& extent_index, LiveChunks& live_chunks,
                                 Transaction& repairs,
                                 const std::function<void(InodeRecord&)>& visit);

}  // namespace lrufs::store
