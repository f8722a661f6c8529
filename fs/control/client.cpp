#include "fs/control/client.h"

#include <cerrno>

#include "fs/control/address.h"

namespace lrufs::control {

Result<Channel> Client::start(const Request& request) {
  Result<Channel> channel = connect_to(mount_);
  if (channel) {
    pid_ = channel->peer().pid;
    // A daemon that refuses us may have closed already, and its reason is still there to read.
    (void)channel->send(Kind::kRequest, encode(request));
    if (!request.input.empty() && channel->send(Kind::kOutput, request.input)) channel->finish({});
  }
  return channel;
}

Result<std::string> Client::call(const Request& request, const Follower& follower) {
  return start(request).and_then(
      [&](const Channel& channel) { return channel.follow(while_alive(follower)); });
}

Result<std::string> Client::ping() {
  return start({Verb::kPing}).and_then([](const Channel& channel) { return channel.follow({}); });
}

Follower Client::while_alive(Follower follower) {
  follower.is_working = [this, progress = follower.progress] {
    const Result<std::string> state = ping();
    if (state && progress) progress(*state);
    return state || state.error().code != ETIMEDOUT;
  };
  return follower;
}

Result<Channel> Client::watch() {
  Result<Channel> channel = start({Verb::kWatch});
  if (!channel) return channel;
  const Result<Message> first = channel->receive(kPatience);
  if (!first) return fail(first.error());
  if (first->kind != Kind::kHeartbeat) return fail(EPROTO);
  return channel;
}

}  // namespace lrufs::control
