#pragma once

#include <cstdint>
#include <string>

#include "fs/daemon/log.h"
#include "fs/daemon/settings.h"
#include "fs/fuse/filesystem.h"

// What is one to a daemon's process: its limits, its signals and its log.
namespace lrufs::daemon {

// From then on SIGTERM, SIGINT and SIGHUP call `request_stop`.
void prepare_process();

// Has the kernel hand over the memory for so many inodes now, and not page by page while they are
// loaded. The heap does not shrink until `let_heap_shrink`.
void grow_heap_for(std::uint64_t inodes);
void let_heap_shrink();

// Safe from any thread, and from a signal handler.
void request_stop();
bool is_stop_requested();
// Passes requests to stop on to this filesystem, also an earlier one. It may be null.
void send_stops_to(fuse::Filesystem* filesystem);

// Check it beforehand, as the log is opened only when the store has been changed.
Result<> require_writable_log(const MountSettings& settings);
// Gives where the log goes. A log that cannot be written is no reason to go without the cache.
std::string open_log(Log& log, const MountSettings& settings);

}  // namespace lrufs::daemon
