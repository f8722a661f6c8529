#pragma once

#include <string>
#include <system_error>
#include <tl/expected.hpp>
#include <utility>

namespace lrufs {

// Why something failed. The message is one line that names the cause and, where there is one, the
// fix. It may hold raw file names: whoever prints it escapes it.
struct Error {
  int code = 0;         // an errno value
  std::string message;  // empty where the code is the whole answer, as for most file calls
};

template <typename T = void>
using Result = tl::expected<T, Error>;

inline tl::unexpected<Error> fail(int code, std::string message = {}) {
  return tl::unexpected(Error{code, std::move(message)});
}

inline tl::unexpected<Error> fail(Error error) {
  return tl::unexpected(std::move(error));
}

// The failure of a system call, as "cannot open x: Permission denied".
inline tl::unexpected<Error> fail_system(int code, const std::string& action) {
  return fail(code, action + ": " + std::generic_category().message(code));
}

}  // namespace lrufs
