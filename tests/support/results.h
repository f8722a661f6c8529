#pragma once

#include "store/util/error.h"

namespace lrufs::test {

// 0 for success.
template <typename T>
int code_of(const Result<T>& result) {
  return result ? 0 : result.error().code;
}

}  // namespace lrufs::test
