#include "fs/cache/file/file_io.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

policy::Usage not_yet_counted(const Node& node) {
  const Entry& entry = *node.entry;
  const bool is_new_entry = entry.uncounted && node.has_name();
  return {.bytes = node.bytes() - node.open_file()->counted_bytes,
          .entries = is_new_entry ? 1U : 0U,
          .inodes = is_new_entry ? entry.inodes : 0U};
}

int errno_of(Cause rejection) {
  if (rejection == Cause::kTooLarge) return EFBIG;
  return rejection == Cause::kStoreFailed ? EIO : ENOSPC;
}

}  // namespace

void Contents::read(Node& node, std::uint64_t offset, std::size_t length,
                    store::Store::ReadDone done) {
  if (node.voided) return done(fail(EIO));
  if (offset >= node.bytes()) return done(std::string_view());
  length = std::min<std::uint64_t>(length, node.bytes() - offset);
  parts_.store.read(
      node.number, offset, length,
      [this, number = node.number, done = std::move(done)](Result<std::string_view> bytes) {
        if (!bytes && bytes.error().code == store::kCorrupt) {
          bytes.error().code = EIO;
          parts_.loop.post([this, number] { parts_.evictor.lose_damaged({number}); });
        }
        done(std::move(bytes));
      });
}

void Contents::write(Handle& handle, const Caller& caller, std::uint64_t offset,
                     std::string_view bytes, Done done) {
  if (!must_wait()) return done(write_now(handle, caller, offset, bytes));
  // The kernel releases no handle with a write under way.
  in_turn(
      [=, this, &handle, copy = std::string(bytes), done = std::move(done)](const Result<>& turn) {
        if (!turn) handle.closed_by_opener = false;
        done(turn ? write_now(handle, caller, offset, copy) : turn);
      });
}

void Contents::in_turn(Done change) {
  if (!must_wait()) return change({});
  waiting_.push_back(std::move(change));
  if (waiting_.size() == 1) resume_writes();
}

bool Contents::must_wait() {
  return !waiting_.empty() || parts_.store.room(store::Change::kContents) == store::Room::kWait;
}

void Contents::resume_writes() {
  while (!waiting_.empty()) {
    if (parts_.store.room(store::Change::kContents) == store::Room::kWait)
      return parts_.journal.commit();
    const Done change = std::move(waiting_.front());
    waiting_.pop_front();
    change({});
    parts_.journal.commit_if_due();
  }
}

void Contents::cancel_writes() {
  for (const Done& change : std::exchange(waiting_, {})) change(fail(EIO));
}

Result<> Contents::write_now(Handle& handle, const Caller& caller, std::uint64_t offset,
                             std::string_view bytes) {
  Node& node = *handle.node;
  const OpenFile& file = *node.open_file();
  if (file.failure != 0) return fail(file.failure);
  const store::Room room = parts_.store.room(store::Change::kContents);
  if (room == store::Room::kFull) return reject(node, Cause::kDiskFull, "the store's disk is full");
  if (room == store::Room::kFailed) {
    return reject(node, Cause::kStoreFailed, "the store cannot be written");
  }
  if (auto grown = grow(node, offset + bytes.size()); !grown) return grown;

  parts_.store.write(node.number, offset, bytes);
  node.has_contents = true;
  modified(node);
  note_writer(handle, caller);
  if (handle.direct) {
    // The kernel leaves both of these to us when a write bypasses its page cache.
    if (file.ever_shared) parts_.kernel.forget_contents(node);
    if (drop_privileges(node, caller)) parts_.kernel.forget_attributes(node);
  }
  return {};
}

void Contents::note_writer(Handle& handle, const Caller& caller) {
  constexpr std::size_t kMostWriters = 32;
  handle.note_change();
  if (caller.thread == handle.last_writer) return;
  handle.last_writer = caller.thread;
  const pid_t process = parts_.processes.of(caller.thread, handle.opener);
  if (std::ranges::find(handle.writers, process) == handle.writers.end()) {
    if (handle.writers.size() == kMostWriters) handle.writers.erase(handle.writers.begin());
    handle.writers.push_back(process);
  }
}

Result<> Contents::resize(Node& node, std::uint64_t size) {
  if (const int failure = node.open_file()->failure) return fail(failure);
  if (auto grown = grow(node, size); !grown) return grown;
  shrink(node, size);
  modified(node);
  return {};
}

Result<> Contents::allocate(Handle& handle, int mode, std::uint64_t offset, std::uint64_t length) {
  Node& node = *handle.node;
  constexpr int kZeroing = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE;
  if ((mode & ~(FALLOC_FL_KEEP_SIZE | kZeroing)) != 0) return fail(EOPNOTSUPP);
  if (const int failure = node.open_file()->failure) return fail(failure);

  const std::uint64_t former_size = node.bytes();
  if ((mode & FALLOC_FL_PUNCH_HOLE) == 0) {
    const bool keeps_size = (mode & FALLOC_FL_KEEP_SIZE) != 0;
    auto room = keeps_size ? check_growth(node, offset + length) : grow(node, offset + length);
    if (!room) return room;
  }
  if ((mode & kZeroing) != 0 && offset < former_size && node.has_contents) {
    parts_.store.punch(node.number, offset, std::min(length, former_size - offset));
  }
  handle.note_change();
  modified(node);
  return {};
}

void Contents::begin(Node& node) {
  if (node.has_contents) parts_.store.discard(node.number);
  parts_.ledger.update(node, [&] {
    node.attributes.size = node.open_file()->counted_bytes = 0;
    node.voided = false;
  });
  if (node.unfinished) parts_.store.begin(node.number);
  node.has_contents = true;
  modified(node);
}

Result<> Contents::count(Node& node) {
  OpenFile& file = *node.open_file();
  if (file.failure != 0) return fail(file.failure);
  if (node.unfinished) {
    const auto room = parts_.evictor.check_room(not_yet_counted(node));
    if (!room) return reject(node, Cause::kNoRoom, room.error().message);
  }
  parts_.ledger.update(node, [&] { file.counted_bytes = node.bytes(); });
  parts_.ledger.set_counted(*node.entry);
  file.never_counted = false;
  settle_for(node);
  return {};
}

Result<> Contents::check_growth(Node& node, std::uint64_t size) {
  if (size <= node.bytes()) return {};
  const std::uint64_t growth = size - node.bytes();
  const policy::Budget& budget = parts_.ledger.budget();
  if (!budget.allows_entry(node.entry->bytes, growth)) {
    const bool has_own_limit = budget.limits.max_entry_size < budget.limits.max_size;
    return reject(
        node, Cause::kTooLarge,
        fmt::format("its entry would have {} bytes, and {} is {} bytes", node.entry->bytes + growth,
                    has_own_limit ? "--max-entry-size" : "--max-size",
                    budget.limits.entry_limit()));
  }
  if (!budget.allows_growth(not_yet_counted(node).bytes, growth)) {
    return reject(node, Cause::kNoRoom,
                  fmt::format("open and kept entries leave no room for {} bytes", size));
  }
  return {};
}

Result<> Contents::grow(Node& node, std::uint64_t size) {
  if (size <= node.bytes()) return {};
  if (auto allowed = check_growth(node, size); !allowed) return allowed;
  parts_.ledger.update(node, [&] { node.attributes.size = size; });
  settle_for(node);  // evicts only once the uncounted bytes of all files pass the entry limit
  return {};
}

void Contents::shrink(Node& node, std::uint64_t size) {
  if (size >= node.bytes()) return;
  OpenFile& file = *node.open_file();
  if (node.has_contents) parts_.store.truncate(node.number, size);
  parts_.ledger.update(node, [&] {
    node.attributes.size = size;
    file.counted_bytes = std::min(file.counted_bytes, size);
  });
}

void Contents::modified(Node& node) {
  node.edited = true;
  node.attributes.mtime = node.attributes.ctime = now();
  parts_.journal.changed(node);
}

void Contents::settle_for(Node& node) {
  const std::uint64_t removals = parts_.remover.removals();
  parts_.evictor.settle();
  if (parts_.remover.removals() != removals) node.open_file()->caused_removal = true;
}

tl::unexpected<Error> Contents::reject(Node& node, Cause cause, const std::string& reason) {
  const int code = errno_of(cause);
  OpenFile& file = *node.open_file();
  if (!std::exchange(file.rejected, true)) {
    spdlog::warn("rejected {}: {}", node.has_name() ? path_of(node) : "a removed file", reason);
    parts_.meter.rejected(node);
  }
  if (node.unfinished) {
    file.failure = code;
    file.caused_removal = true;
    parts_.evictor.lose(node, cause);
    // Its bytes must not stand in the way of other writers for as long as it stays open.
    parts_.store.discard(node.number);
    parts_.ledger.update(node, [&] {
      node.voided = true;
      node.has_contents = false;
      file.counted_bytes = 0;
    });
    parts_.evictor.settle();
  }
  return fail(code);
}

}  // namespace lrufs::cache
