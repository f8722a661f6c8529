#include "fs/control/address.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <fstream>
#include <functional>
#include <random>
#include <set>
#include <string>

namespace lrufs::control {
namespace {

class AbstractAddress {
 public:
  explicit AbstractAddress(const std::string& name)
      : size_(static_cast<socklen_t>(
            offsetof(sockaddr_un, sun_path) + 1 +
            name.copy(address_.sun_path + 1, sizeof address_.sun_path - 1))) {}

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  [[nodiscard]] socklen_t size() const { return size_; }

 private:
  sockaddr_un address_{.sun_family = AF_UNIX};
  socklen_t size_;
};

std::string name_prefix(const Mount& mount) {
  return fmt::format("lrufs/{}:{}/", major(mount.device), minor(mount.device));
}

std::set<std::string, std::greater<>> names_newest_first(const Mount& mount) {
  const std::string marker = " @" + name_prefix(mount);
  std::set<std::string, std::greater<>> names;
  std::ifstream sockets("/proc/self/net/unix");
  for (std::string line; std::getline(sockets, line);) {
    if (const auto at = line.find(marker); at != std::string::npos) {
      names.insert(line.substr(at + 2));
    }
  }
  return names;
}

// Without blocking, so that neither a full backlog nor a vanished client holds the caller.
Result<Descriptor> new_socket() {
  Descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket) return fail_system(errno, "cannot make a socket");
  return socket;
}

}  // namespace

Result<Descriptor> listen_at(const std::string& name) {
  const AbstractAddress address(name);
  Result<Descriptor> socket = new_socket();
  if (socket && (::bind(socket->get(), address.get(), address.size()) != 0 ||
                 ::listen(socket->get(), SOMAXCONN) != 0)) {
    return fail_system(errno, "cannot listen on a local socket");
  }
  return socket;
}

Result<Channel> connect_at(const std::string& name) {
  const AbstractAddress address(name);
  Result<Descriptor> socket = new_socket();
  if (!socket) return fail(socket.error());
  if (::connect(socket->get(), address.get(), address.size()) != 0) {
    return fail(errno == EAGAIN ? ETIMEDOUT : ECONNREFUSED);
  }
  return Channel(std::move(*socket));
}

Result<Descriptor> listen_for(const Mount& mount) {
  std::random_device random;
  return listen_at(fmt::format("{}{:016x}-{:08x}{:08x}", name_prefix(mount),
                               std::chrono::steady_clock::now().time_since_epoch().count(),
                               random(), random()));
}

Result<Channel> connect_to(const Mount& mount) {
  Error failure{ECONNREFUSED};
  for (const std::string& name : names_newest_first(mount)) {
    Result<Channel> channel = connect_at(name);
    if (!channel) {
      if (channel.error().code != ECONNREFUSED) failure = channel.error();
      continue;
    }
    const uid_t listener = channel->peer().uid;
    if (listener == mount.owner || listener == 0 || listener == ::geteuid()) return channel;
  }
  return fail(failure);
}

}  // namespace lrufs::control
