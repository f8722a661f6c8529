#include "fs/daemon/handover/message.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace lrufs::handover {
namespace {

constexpr std::size_t kMostFiles = 16;

// A message on the wire. The files go with it, in the order of their roles.
struct Packet {
  Packet() = default;
  Packet(const Packet&) = delete;
  Packet& operator=(const Packet&) = delete;

  struct {
    Step step;
    std::array<Role, kMostFiles + 3> roles;
    std::int32_t number;
  } body{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMostFiles * sizeof(int))> rights{};
  iovec part{&body, sizeof body};
  msghdr header{.msg_iov = &part,
                .msg_iovlen = 1,
                .msg_control = rights.data(),
                .msg_controllen = rights.size()};
};

}  // namespace

Message& Message::with(Role role, const Descriptor& file) {
  if (file) files[role] = Descriptor(::fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
  return *this;
}

// A file that could not be made or filled is left invalid, so that sending it fails.
Message& Message::with_text(Role role, std::string_view bytes) {
  Descriptor& file = files[role] = Descriptor(::memfd_create("lrufs", MFD_CLOEXEC));
  while (file && !bytes.empty()) {
    const ssize_t size = ::write(file.get(), bytes.data(), bytes.size());
    size > 0 ? bytes.remove_prefix(size) : file.reset();
  }
  return *this;
}

std::string Message::text(Role role) const {
  const auto found = files.find(role);
  struct stat status{};
  if (found == files.end() || ::fstat(found->second.get(), &status) != 0) return {};
  std::string bytes(status.st_size, '\0');
  return ::pread(found->second.get(), bytes.data(), bytes.size(), 0) == status.st_size ? bytes : "";
}

Result<> send(int socket, const Message& message) {
  Packet packet;
  packet.body.step = message.step;
  packet.body.number = message.number;
  cmsghdr* rights = CMSG_FIRSTHDR(&packet.header);
  std::size_t count = 0;
  for (const auto& [role, file] : message.files) {
    const int number = file.get();
    packet.body.roles.at(count) = role;
    std::memcpy(CMSG_DATA(rights) + (count++ * sizeof number), &number, sizeof number);
  }
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(count * sizeof(int));
  packet.header.msg_controllen = count > 0 ? CMSG_SPACE(count * sizeof(int)) : 0;
  if (TEMP_FAILURE_RETRY(::sendmsg(socket, &packet.header, MSG_NOSIGNAL)) > 0) return {};
  return fail_system(errno, "cannot hand over the connection");
}

// An end that closes with a message unread resets ours once, ahead of its own last words.
Result<Message> receive(int socket) {
  Packet packet;
  ssize_t size = -1;
  do {
    size = ::recvmsg(socket, &packet.header, MSG_CMSG_CLOEXEC);
  } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
  if (size <= 0) return fail(EPIPE);
  Message message{packet.body.step, packet.body.number};
  const cmsghdr* rights = CMSG_FIRSTHDR(&packet.header);
  const std::size_t count = rights != nullptr ? (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
  for (std::size_t index = 0; index < count; ++index) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights) + (index * sizeof number), sizeof number);
    message.files[packet.body.roles.at(index)] = Descriptor(number);
  }
  return message;
}

Result<pid_t> spawn(const Descriptor& program, const char* command, int socket,
                    const std::string& label) {
  const std::string path = "/proc/self/fd/" + std::to_string(program.get());
  const std::string number = std::to_string(socket);
  const std::array<const char*, 5> words{"lrufs", command, number.c_str(), label.c_str(), nullptr};
  const sigset_t blocked = stop_signals();
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  ::posix_spawn_file_actions_init(&actions);
  // This keeps it open. Before glibc 2.29, duplicating it onto itself would not.
  const Descriptor copy(::fcntl(socket, F_DUPFD_CLOEXEC, 0));
  ::posix_spawn_file_actions_adddup2(&actions, copy.get(), socket);
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &blocked);
  const bool is_supervisor = std::string_view(command) == kSuperviseCommand;
  ::posix_spawnattr_setflags(&attributes, is_supervisor
                                              ? POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID
                                              : POSIX_SPAWN_SETSIGMASK);
  pid_t pid = 0;
  const int code = ::posix_spawn(&pid, path.c_str(), &actions, &attributes,
                                 const_cast<char* const*>(words.data()), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (code != 0) return fail_system(code, "cannot run lrufs");
  return pid;
}

Descriptor own_program() {
  return Descriptor(::open("/proc/self/exe", O_PATH | O_CLOEXEC));
}

sigset_t stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  return signals;
}

}  // namespace lrufs::handover
