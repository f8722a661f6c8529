#pragma once

namespace lrufs::test {

// The error code in a `Result`, or 0 for success.
int code_of(const auto& result) {
  return result ? 0 : result.error().code;
}

}  // namespace lrufs::test
