#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "store/store.h"
#include "tests/support/files.h"
#include "tests/support/scratch.h"
#include "tests/support/waiting.h"

namespace lrufs::store {

using Records = std::map<InodeNumber, InodeRecord>;

// The record of a regular file in the root, named after its number.
InodeRecord file_record(InodeNumber inode, std::uint64_t size);
// The contents that `Driver::add` gives a file.
std::string contents_of(InodeNumber inode, std::size_t size);

// Uses a store as the cache does, but waits for each answer. What it does not expect is thrown.
class Driver {
 public:
  enum class Start { kNow, kLater };

  // Opens and loads.
  explicit Driver(const Options& options, Start start = Start::kNow);
  explicit Driver(const test::Path& folder) : Driver(Options{.folder = folder}) {}

  Store* operator->() { return store_.get(); }
  // As they were loaded.
  [[nodiscard]] const Records& records() const { return records_; }

  // Commits and waits until the store no longer says kWait. False if it is full.
  bool make_room();
  // Writes in pieces, asking for room and committing when the store wants it.
  void write(InodeNumber inode, std::uint64_t offset, std::string_view bytes);
  // Makes a finished file.
  InodeNumber add(std::size_t size);
  void remove(InodeNumber inode);
  Result<std::string> read(InodeNumber inode, std::uint64_t offset, std::size_t length);
  Result<std::string> attachment(InodeNumber inode);
  std::uint64_t seek(InodeNumber inode, std::uint64_t offset, std::uint64_t size, Seek what);
  // Whether a file made by `add` reads back right.
  bool holds(InodeNumber inode, std::size_t size);
  Result<> sync();

  // The files that the store has reported as damaged.
  std::set<InodeNumber> damaged();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool room_changed_ = false;
  std::set<InodeNumber> damaged_;

  Records records_;
  std::unique_ptr<Store> store_;
};

// Why the store cannot be opened and loaded; empty if it can.
std::string refusal(const test::Path& folder);

// The names and contents of all files under a folder.
std::map<std::string, std::string> snapshot(const test::Path& folder);

}  // namespace lrufs::store
