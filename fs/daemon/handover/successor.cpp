#include "fs/daemon/handover/successor.h"

#include <sys/wait.h>

#include <cerrno>
#include <future>
#include <thread>

namespace lrufs::handover {

Result<std::unique_ptr<Successor>> Successor::start(const Descriptor& program,
                                                    std::string_view terms,
                                                    const std::string& label) {
  auto started = control::Channel::pair().and_then([&](auto ends) {
    return spawn(program, kResumeCommand, ends.second.descriptor(), label).map([&](pid_t pid) {
      return std::make_unique<Successor>(pid, std::move(ends.first));
    });
  });
  if (!started) return started;
  return (*started)->ask(Message{Step::kOffer}.with_text(Role::kTerms, terms)).map([&] {
    return std::move(*started);
  });
}

// The store is free only when it has ended.
Successor::~Successor() {
  if (is_serving_) return;
  ::kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

Result<> Successor::ask(const Message& message) const {
  Result<> sent = send(channel_.descriptor(), message);
  if (!sent && sent.error().code != EPIPE && sent.error().code != ECONNRESET) return sent;
  const Result<std::string> done = channel_.follow({});
  if (done) return {};
  if (!done.error().message.empty()) return fail(done.error());
  return fail(EIO, done.error().code == ETIMEDOUT ? "the new daemon hung" : "the new daemon died");
}

Result<> Successor::let_go() {
  return send(channel_.descriptor(), {Step::kGo}).map([&] { is_serving_ = true; });
}

Result<> answer_step(const control::Channel& predecessor, const std::function<Result<>()>& step) {
  std::promise<void> done;
  std::thread heartbeat([&predecessor, ended = done.get_future()] {
    while (ended.wait_for(control::kHeartbeatInterval) == std::future_status::timeout) {
      (void)predecessor.send(control::Kind::kHeartbeat);
    }
  });
  Result<> outcome = step();
  done.set_value();
  heartbeat.join();
  predecessor.finish(outcome.map([] { return std::string(); }));
  return outcome;
}

}  // namespace lrufs::handover
