#include "store/read/block_change.h"

#include <algorithm>

#include "store/format/format.h"

namespace lrufs::store {
namespace {

void write_into(std::string& block, std::size_t offset, std::string_view bytes) {
  if (block.size() < offset) block.resize(offset);
  block.replace(offset, bytes.size(), bytes);
}

// Zeros at the end are not stored, so a file never takes more than its size.
void zero_in(std::string& block, std::size_t offset, std::size_t length) {
  if (offset + length < block.size()) {
    block.replace(offset, length, length, '\0');
  } else if (offset < block.size()) {
    block.resize(offset);
  }
}

}  // namespace

void BlockChange::clear() {
  whole_ = true;
  bytes_.clear();
  edits_.clear();
}

void BlockChange::write(std::size_t offset, std::string_view bytes) {
  if (bytes.size() == kBlockSize) clear();
  if (whole_) {
    write_into(bytes_, offset, bytes);
  } else if (!edits_.empty() && edits_.back().zeros == 0 &&
             edits_.back().offset + edits_.back().bytes.size() == offset) {
    std::string& joined = edits_.back().bytes.append(bytes);
    if (joined.size() < kBlockSize) return;
    bytes_ = std::move(joined);
    whole_ = true;
    edits_.clear();
  } else {
    edits_.push_back({offset, 0, std::string(bytes)});
  }
}

void BlockChange::zero(std::size_t offset, std::size_t length) {
  if (whole_) {
    zero_in(bytes_, offset, length);
  } else {
    edits_.push_back({offset, length, {}});
  }
}

void BlockChange::add(const BlockChange& later) {
  if (later.whole_) {
    *this = later;
  } else if (whole_) {
    later.apply_to(bytes_);
  } else {
    edits_.insert(edits_.end(), later.edits_.begin(), later.edits_.end());
  }
}

void BlockChange::apply_to(std::string& block) const {
  for (const Edit& edit : edits_) {
    if (edit.zeros > 0) {
      zero_in(block, edit.offset, edit.zeros);
    } else {
      write_into(block, edit.offset, edit.bytes);
    }
  }
}

bool BlockChange::adds_bytes() const {
  return !bytes_.empty() ||
         std::ranges::any_of(edits_, [](const Edit& edit) { return edit.zeros == 0; });
}

}  // namespace lrufs::store
