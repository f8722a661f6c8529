#pragma once

#include <string>

#include "store/util/descriptor.h"

// A supervisor outlasts the daemons of one mount. It passes stop signals on, ends with the last
// daemon's status and, if a daemon has given it the connection, replaces one that dies.
//
// All daemons share the other end of its socket. So the end of the stream says that none is left,
// also in the middle of a reload.
namespace lrufs::handover {

// Gives the exit status.
int supervise(Descriptor socket, const std::string& label);
// Makes this process the supervisor, without the memory and the files that it has now.
[[noreturn]] void become_supervisor(Descriptor socket, const std::string& label);

// Tells systemd that the mount works, if that has started this process.
void notify_service_manager();

}  // namespace lrufs::handover
