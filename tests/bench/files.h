#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "store/util/error.h"
#include "tests/bench/workload.h"

namespace lrufs::bench {

enum class Durability { kNone, kFsync };

// Reading a hole takes the same requests as reading data, but no disk and no checksum.
enum class Filling { kData, kHole };

// How much of what is read is compared with what was written.
enum class Check { kAllBytes, kStartOfEachBlock };

// The file operations that are timed, on files of one size under the working directory.
// Each fails unless the filesystem gave the right answer.
class Files {
 public:
  Files(std::uint64_t size, std::uint64_t folders, std::string suffix, Filling filling);

  Result<> make_folders() const;

  Result<> put(Key key, Durability durability = Durability::kNone) const;
  Result<> put_through_rename(Key key) const;
  // Writes `count` pieces of the file anew, at random places and with the bytes that they had.
  Result<> overwrite(Key key, std::uint64_t count) const;
  Result<> remove(Key key) const;

  Result<> hit(Key key, Check check = Check::kAllBytes);
  // Maps the file, touches each page, and compares the start of each block. It goes round from the
  // page that holds `from`.
  Result<> skim_mapped(Key key, std::uint64_t from = 0) const;
  // Opens the file and reads the 4 KiB page at `offset`.
  Result<> read_page(Key key, std::uint64_t offset);
  // Opens the file once, and reads `count` pages at places that follow from `seed`.
  Result<> read_at_random(Key key, std::uint64_t seed, std::uint64_t count);
  Result<> miss(Key key) const;
  Result<> look_up(Key key) const;

 private:
  [[nodiscard]] std::string path_of(Key key) const;
  [[nodiscard]] std::string_view bytes_of(Key key, std::uint64_t offset, std::size_t length) const;
  Result<> write_file(const std::string& path, Key key, Durability durability) const;
  // Reads `length` bytes at `offset`, and compares the first `compared` of them.
  Result<> read_and_compare(int fd, Key key, std::uint64_t offset, std::size_t length,
                            std::size_t compared);

  std::uint64_t size_;
  std::uint64_t folders_;
  std::string suffix_;
  Filling filling_;
  std::string buffer_;
};

}  // namespace lrufs::bench
