#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>

#include "fs/control/channel.h"
#include "fs/daemon/handover/message.h"

// The steps of a reload:
//
//   old daemon                             new daemon
//   kOffer: the terms                -->   checks them and gets ready, while the old one serves
//   closes the store; kTakeOver      -->   loads the store and the snapshot
//   kGo                              -->   serves
//
// The new one answers the first two as a command's exchange does. It reads no request before kGo,
// so until then the old one can go on from its own snapshot.
namespace lrufs::handover {

// The new daemon, as the old one sees it. Without `let_go` it is killed.
class Successor {
 public:
  // Returns once it has accepted the terms.
  static Result<std::unique_ptr<Successor>> start(const Descriptor& program, std::string_view terms,
                                                  const std::string& label);
  Successor(pid_t pid, control::Channel channel) : pid_(pid), channel_(std::move(channel)) {}
  Successor(const Successor&) = delete;
  Successor& operator=(const Successor&) = delete;
  ~Successor();

  [[nodiscard]] pid_t pid() const { return pid_; }
  // Sends a step, and waits for it to be done.
  [[nodiscard]] Result<> ask(const Message& message) const;
  Result<> let_go();

 private:
  pid_t pid_;
  control::Channel channel_;
  bool is_serving_ = false;
};

// For the new daemon: does a step, with signs of life meanwhile, and tells how it went.
Result<> answer_step(const control::Channel& predecessor, const std::function<Result<>()>& step);

}  // namespace lrufs::handover
