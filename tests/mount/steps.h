#pragma once

#include <gtest/gtest.h>

#include <cerrno>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tests/support/mount.h"

// The steps and checks that many mount tests share. With the helpers of tests/support, those that
// return an int give 0 or an errno.
namespace lrufs::test {

// Paths of entries, the next victim first.
using Order = std::vector<std::string>;

// Puts value_of(name, size) under each name, in turn.
void put_each(const Mount& cache, const Args& names, std::size_t size = 1);
// Puts `count` new files named filler0, filler1 and so on, which push older entries out.
void put_fillers(const Mount& cache, int count, std::size_t size = 1);
// Whether the file holds `value`. A failure says where they differ, and prints neither.
testing::AssertionResult holds(const Mount& cache, const Path& name, const std::string& value);

// Creates a file, or empties it, and opens it write-only as a shell's `>` does.
Descriptor create(const Path& path);
void make_folder(const Path& path);
int touch(const Path& path);
int append(const Path& path, const std::string& bytes);
int truncate_to(const Path& path, std::uint64_t size);
int move(const Path& from, const Path& to, unsigned flags = 0);
int hard_link(const Path& from, const Path& to);
int soft_link(const Path& target, const Path& link);
int erase(const Path& path);
// Makes the next read of the file go to the daemon.
void drop_cached_pages(const Descriptor& file);

// Starts a process that opens a file, writes `bytes`, and then hangs with the file open. Returns
// once it hangs.
Process hanging_writer(const Path& path, int flags, const std::string& bytes);
// Returns once the process sleeps in open(), as one does that waits its turn.
void wait_until_blocked_in_open(const Process& process);

// A shared, writable mapping of the start of a file, which it keeps no descriptor of.
class Mapping {
 public:
  Mapping(const Path& path, std::size_t size);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  [[nodiscard]] char* data() const { return data_; }

 private:
  char* data_;
  std::size_t size_;
};

}  // namespace lrufs::test
