#pragma once

#include <sys/socket.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "fs/cache/api/caller.h"
#include "store/util/descriptor.h"
#include "store/util/error.h"

namespace lrufs::control {

// How long a daemon may stay silent before a command gives up on it.
inline constexpr std::chrono::seconds kPatience{10};
// How often work that can only say that it goes on does so.
inline constexpr std::chrono::milliseconds kHeartbeatInterval{500};

// The first byte of each message. An exchange is a request, any output and progress, and an end.
enum class Kind : char {
  kRequest = 'q',
  kOutput = 'o',     // for standard output, already escaped
  kProgress = 'p',   // a line that replaces the last one
  kHeartbeat = '.',  // the sender is alive, but cannot tell whether its work advances
  kDone = 'd',       // with the answer
  kFailed = 'f',     // "ERRNO MESSAGE"
};

struct Message {
  Kind kind = Kind::kRequest;
  std::string body;
};

// What `Channel::follow` does along the way. Each function may be empty.
struct Follower {
  std::function<Result<>(std::string_view)> output;
  std::function<void(std::string_view)> progress;
  // Asked while nothing arrives: whether the other side is known, by other means, to be at work.
  std::function<bool()> is_working;
  std::chrono::milliseconds timeout = kPatience;
};

// One end of a SOCK_SEQPACKET connection. Calls fail with EPIPE once the other end is gone.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}
  static Result<std::pair<Channel, Channel>> pair();

  [[nodiscard]] int descriptor() const { return socket_.get(); }
  // Who holds the other end, as the kernel saw it. The pid is 0 in another PID namespace.
  [[nodiscard]] ucred peer() const;
  // The same, if it is neither this process's user nor root.
  [[nodiscard]] std::optional<cache::User> other_user() const;
  // Whether the other end has closed, though its messages may still be there to read.
  [[nodiscard]] bool is_abandoned() const;

  // Blocks while the other end does not read. Long output goes in pieces; other bodies are cut.
  Result<> send(Kind kind, std::string_view body = {}) const;
  // Ends an exchange. Nobody is left to tell if that fails.
  void finish(const Result<std::string>& outcome) const;

  // Fails with ETIMEDOUT if nothing comes.
  [[nodiscard]] Result<Message> receive(std::chrono::milliseconds limit) const;
  // Receives to the end of an exchange, and gives its outcome. Fails with ETIMEDOUT after
  // `timeout` without a sign of life, or after ten minutes with nothing more than such signs.
  [[nodiscard]] Result<std::string> follow(const Follower& follower) const;

 private:
  Descriptor socket_;
};

}  // namespace lrufs::control
