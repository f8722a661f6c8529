#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <string>

#include "tests/support/process.h"

namespace lrufs::test {

// The command succeeded, and its output has this text.
MATCHER_P(Prints, text, "") {
  return arg.ok() && arg.out.find(text) != std::string::npos;
}

// The command ended with this status and one line on standard error, which has this text.
MATCHER_P2(Refuses, status, text, "") {
  return arg.status == status && arg.err.starts_with("lrufs: ") &&
         std::ranges::count(arg.err, '\n') == 1 && arg.err.find(text) != std::string::npos;
}

}  // namespace lrufs::test
