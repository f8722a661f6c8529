#include "fs/control/channel.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>

namespace lrufs::control {
namespace {

// Well below the smallest buffer that a socket gets by default.
constexpr std::size_t kMaxBody = std::size_t{32} << 10U;
constexpr std::chrono::minutes kLongestWork{10};

Error decode_error(std::string_view body) {
  Error error{EPROTO, std::string(body.substr(body.find(' ') + 1))};
  std::from_chars(body.data(), body.data() + body.size(), error.code);
  return error;
}

}  // namespace

Result<std::pair<Channel, Channel>> Channel::pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail_system(errno, "cannot make a socket");
  }
  return std::pair(Channel(Descriptor(ends[0])), Channel(Descriptor(ends[1])));
}

ucred Channel::peer() const {
  ucred peer{.pid = 0, .uid = static_cast<uid_t>(-1), .gid = static_cast<gid_t>(-1)};
  socklen_t size = sizeof peer;
  ::getsockopt(descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

std::optional<cache::User> Channel::other_user() const {
  const ucred who = peer();
  if (who.uid == 0 || who.uid == ::geteuid()) return std::nullopt;
  std::vector<gid_t> groups(1024);
  auto size = static_cast<socklen_t>(groups.size() * sizeof(gid_t));
  if (::getsockopt(descriptor(), SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) {
    return cache::User{who.uid};
  }
  groups.resize(size / sizeof(gid_t));
  groups.push_back(who.gid);
  return cache::User{who.uid, std::move(groups)};
}

bool Channel::is_abandoned() const {
  pollfd state{.fd = descriptor()};
  return ::poll(&state, 1, 0) > 0;
}

Result<> Channel::send(Kind kind, std::string_view body) const {
  do {
    const std::string_view piece = body.substr(0, kMaxBody);
    body.remove_prefix(piece.size());
    const std::string packet = static_cast<char>(kind) + std::string(piece);
    if (TEMP_FAILURE_RETRY(::send(descriptor(), packet.data(), packet.size(), MSG_NOSIGNAL)) < 0) {
      return fail(EPIPE);
    }
  } while (kind == Kind::kOutput && !body.empty());
  return {};
}

void Channel::finish(const Result<std::string>& outcome) const {
  if (outcome) {
    (void)send(Kind::kDone, *outcome);
  } else {
    (void)send(Kind::kFailed, fmt::format("{} {}", outcome.error().code, outcome.error().message));
  }
}

Result<Message> Channel::receive(std::chrono::milliseconds limit) const {
  pollfd readable{.fd = descriptor(), .events = POLLIN};
  if (TEMP_FAILURE_RETRY(::poll(&readable, 1, static_cast<int>(limit.count()))) == 0) {
    return fail(ETIMEDOUT);
  }
  std::array<char, 1 + kMaxBody> packet;
  ssize_t size = ::recv(descriptor(), packet.data(), packet.size(), MSG_DONTWAIT);
  // An end that closes with a message unread resets ours once, ahead of its own last words.
  if (size < 0 && errno == ECONNRESET) {
    size = ::recv(descriptor(), packet.data(), packet.size(), MSG_DONTWAIT);
  }
  if (size <= 0) return fail(EPIPE);
  return Message{static_cast<Kind>(packet[0]), std::string(packet.data() + 1, size - 1)};
}

// Time is counted in waits, not by the clock, so that a command that was itself suspended, or held
// up by the reader of its output, does not blame the other side.
Result<std::string> Channel::follow(const Follower& follower) const {
  const std::chrono::milliseconds step = std::min(2 * kHeartbeatInterval, follower.timeout);
  std::chrono::milliseconds silent{0};
  std::chrono::milliseconds without_news{0};
  while (silent < follower.timeout && without_news < kLongestWork) {
    Result<Message> message = receive(step);
    if (!message) {
      if (message.error().code != ETIMEDOUT) return fail(message.error());
      without_news += step;
      if (!follower.is_working) {
        silent += step;
      } else if (!follower.is_working()) {
        break;
      }
      continue;
    }
    silent = {};
    without_news = message->kind == Kind::kHeartbeat ? without_news + kHeartbeatInterval : silent;
    if (message->kind == Kind::kDone) return std::move(message->body);
    if (message->kind == Kind::kFailed) return fail(decode_error(message->body));
    if (message->kind == Kind::kOutput) {
      if (!follower.output) continue;
      if (Result<> taken = follower.output(message->body); !taken) return fail(taken.error());
    } else if (follower.progress) {
      follower.progress(message->body);
    }
  }
  return fail(ETIMEDOUT);
}

}  // namespace lrufs::control
