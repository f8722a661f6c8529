#pragma once

#include <sched.h>

#include <chrono>

// How the daemon's threads share the cores.
namespace lrufs {

// Those of the process's first thread, which never changes them.
cpu_set_t allowed_cores();
int allowed_core_count();

// Sets how long this thread runs at a time. A thread that wakes may go ahead of those with longer
// slices, but gets no larger share. With 0 it has the usual one. Gives false if the kernel ignores
// it, as it does before 6.12.
bool set_time_slice(std::chrono::nanoseconds slice);

// Call between the steps of long work. The kernel ends a time slice only at its next tick, which
// may be 4 ms away, and a request or its caller would wait that long for the core. The first call
// gives this thread a short slice for good. Where it cannot, no call does anything.
void yield_if_due();

}  // namespace lrufs
