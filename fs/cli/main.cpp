#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <string>
#include <system_error>
#include <vector>

#include "fs/cli/command.h"
#include "fs/cli/program.h"
#include "fs/cli/terminal.h"

namespace {

// A caller may have closed standard streams, whose numbers a socket or a store's file must not get,
// or be ignoring its children, whose statuses we need.
void reset_inherited_state() {
  for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; ++standard) {
    if (::fcntl(standard, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
  std::signal(SIGCHLD, SIG_DFL);
}

}  // namespace

int main(int argc, char** argv) {
  reset_inherited_state();
  const std::vector<std::string> words(argv + 1, argv + argc);
  const lrufs::Result<> done = lrufs::cli::run_command_line(words);
  if (done) return 0;
  const auto& [code, message] = done.error();
  if (code == lrufs::cli::kWrongUsage) {
    lrufs::cli::complain_of_usage(message);
    return 2;
  }
  lrufs::cli::complain(message.empty() ? std::generic_category().message(code) : message);
  return 1;
}
