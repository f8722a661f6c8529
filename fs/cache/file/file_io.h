#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "fs/cache/api/caller.h"
#include "fs/cache/evict/limit_check.h"
#include "fs/cache/tree/open_file.h"
#include "fs/util/processes.h"
#include "store/store.h"

namespace lrufs::cache {

// The bytes of open files: reading and changing them, and what the limits say to that. None of
// these calls evicts, and none waits for the store: see Admission.
class FileIo {
 public:
  struct Deps {
    store::Store& store;
    EventLoop& loop;
    Tree& tree;
    DirtyNodes& dirty;
    Entries& entries;
    FolderInference& inference;
    LimitCheck& limits;
    Evictor& evictor;
    Processes& processes;
  };

  explicit FileIo(const Deps& deps) : deps_(deps) {}

  // These answer on any thread. A read gives fewer bytes only at the end of the file.
  void read(const Node& node, std::uint64_t offset, std::size_t length,
            store::Store::ReadDone done);
  void read_attachment(const Node& node, store::Store::AttachmentDone done);
  void seek(const Node& node, std::uint64_t offset, store::Seek what, store::Store::SeekDone done);

  Result<> write(Handle& handle, const Caller& caller, std::uint64_t offset,
                 std::string_view bytes);
  Result<> resize(Node& node, std::uint64_t size, pid_t process);
  // `mode` holds the flags of fallocate(2).
  Result<> allocate(Handle& handle, int mode, std::uint64_t offset, std::uint64_t length);
  // Drops the old value, and begins a new one.
  void begin(Node& node);
  // The store did not admit a change of the file's bytes.
  tl::unexpected<Error> refuse(Node& node);

  // Counts what was written. Entries opened since the writes may leave no room for it. An
  // unfinished file is then removed. A finished one is counted all the same, since bytes that it
  // took cannot be taken back, and the limit holds again when those entries close.
  Result<> count(Node& node);

  // Removes the files whose stored bytes are wrong, and the entries that they are in.
  void lose_damaged(const std::vector<InodeNumber>& numbers);

 private:
  // Passes an answer of the store on. Only damage costs the file; other errors may pass.
  template <typename T>
  std::function<void(Result<T>)> checked(const Node& node, std::function<void(Result<T>)> done);
  void note_writer(Handle& handle, const Caller& caller);
  Result<> grow(Node& node, std::uint64_t size, pid_t process);
  void shrink(Node& node, std::uint64_t size);
  void modified(Node& node);
  tl::unexpected<Error> reject(Node& node, const Refusal& refusal);

  Deps deps_;
};

// The error of each write and close after an unfinished file was rejected.
inline Result<> check_not_rejected(const Node& node) {
  if (node.is(FileState::kRejected)) return fail(node.open_file()->rejection);
  return {};
}

}  // namespace lrufs::cache
