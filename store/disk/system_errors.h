#pragma once

#include <cerrno>

namespace lrufs::store {

inline bool is_disk_full(int code) {
  return code == ENOSPC || code == EDQUOT;
}

// Whether an error is the process's or the machine's, and may end without any repair of the store.
inline bool is_transient(int code) {
  return code == EMFILE || code == ENFILE || code == ENOMEM || code == EACCES;
}

}  // namespace lrufs::store
