#pragma once

#include <chrono>
#include <string_view>

#include "fs/control/channel.h"
#include "fs/report/report.h"
#include "store/util/error.h"

namespace lrufs::cli {

// Writes to standard output. Names in `text` must be escaped already.
Result<> print(std::string_view text);
// Writes "lrufs: MESSAGE" as one line of standard error, escaping it.
void complain(std::string_view message);
// The same, but backslashes stay as they were typed, and as they are to be typed.
void complain_of_usage(std::string_view message);

// Bars and colour on a terminal; plain text in a pipe, or under NO_COLOR.
report::Style output_style();

// Shows on standard error how long work advances: on a terminal in one line, which it erases in the
// end, and elsewhere in a line now and then. Quick work shows nothing.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  void show(std::string_view line);
  void erase();
  // Prints the output of an exchange, and shows its progress here.
  control::Follower follower();

 private:
  bool in_place_;
  bool visible_ = false;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace lrufs::cli
