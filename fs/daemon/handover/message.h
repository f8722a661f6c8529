#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "store/util/descriptor.h"
#include "store/util/error.h"

// What daemons and their supervisor send each other. They may be of different releases, so no
// letter here may change its meaning.
namespace lrufs::handover {

enum class Step : char {
  // To a supervisor.
  kServing = 'S',  // with the daemon's pid, and all that the next one needs if this one dies
  kReady = 'R',
  kEnded = 'E',  // with the exit status
  // From a daemon to its successor.
  kOffer = 'O',
  kTakeOver = 'T',
  kGo = 'G',
};

enum class Role : char {
  kProgram = 'p',
  kTerms = 't',
  kDevice = 'd',
  kClone = 'c',
  kJournal = 'j',
  kSnapshot = 'n',
  kSupervisor = 's',
};

struct Message {
  Step step{};
  std::int32_t number = 0;
  std::map<Role, Descriptor> files;

  // Adds a copy, unless there is no such file.
  Message& with(Role role, const Descriptor& file);
  // The same for a file in memory with these bytes.
  Message& with_text(Role role, std::string_view bytes);
  [[nodiscard]] std::string text(Role role) const;
};

// On a SOCK_SEQPACKET socket. Both block, and fail with EPIPE once the other end is gone.
Result<> send(int socket, const Message& message);
Result<Message> receive(int socket);

// The hidden commands that `spawn` runs.
inline constexpr const char* kResumeCommand = "--resume";
inline constexpr const char* kSuperviseCommand = "--supervise";

// Starts `lrufs COMMAND SOCKET LABEL` from a program file, with the signals that stop it blocked.
// A supervisor gets a session of its own. The label is only for `ps`.
Result<pid_t> spawn(const Descriptor& program, const char* command, int socket,
                    const std::string& label);
// This process's program, even if an upgrade has replaced it.
Descriptor own_program();
// SIGTERM, SIGINT and SIGHUP.
sigset_t stop_signals();

}  // namespace lrufs::handover
