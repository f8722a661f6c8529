#pragma once

#include <functional>

#include "tests/mount/steps.h"

// Steps that replace a mount's daemon, and checks that hold whichever way it is replaced.
namespace lrufs::test {

// Each returns once another daemon serves, and throws if none does.
void reload(Mount& cache, const Args& flags = {});
void kill_daemon(Mount& cache);

// From Linux 6.9, requests that a dead daemon had read are sent again.
bool kernel_can_resend();

Process mount_in_foreground(Mount& cache, const Args& flags);
// Returns once the process waits to open the file, whose bytes it then prints.
Process start_waiting_reader(const Path& path);

void expect_listing_to_outlast(Mount& cache, const std::function<void()>& replace_daemon);

}  // namespace lrufs::test
