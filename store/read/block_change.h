#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace lrufs::store {

// What becomes of one block: either its whole new bytes, or edits to bytes that are still to be
// read from the disk. Applying one twice does no harm.
class BlockChange {
 public:
  // Makes the block a hole, whatever it held.
  void clear();
  void write(std::size_t offset, std::string_view bytes);
  void zero(std::size_t offset, std::size_t length);
  // Adds a change that came after this one.
  void add(const BlockChange& later);

  [[nodiscard]] bool is_whole() const { return whole_; }
  [[nodiscard]] bool is_none() const { return !whole_ && edits_.empty(); }
  // Whether the block has data afterwards, even if it was a hole.
  [[nodiscard]] bool adds_bytes() const;
  // Of a whole block. What follows them is zeros.
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  // Turns the old bytes of a block that is not whole into the new.
  void apply_to(std::string& block) const;

 private:
  struct Edit {
    std::size_t offset;
    std::size_t zeros;  // either this or `bytes` is empty
    std::string bytes;
  };

  bool whole_ = false;
  std::string bytes_;
  std::vector<Edit> edits_;
};

}  // namespace lrufs::store
