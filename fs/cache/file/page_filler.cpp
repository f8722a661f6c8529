#include "fs/cache/file/page_filler.h"

#include "fs/cache/tree/open_file.h"

namespace lrufs::cache {

void PageFiller::before_open(Node& node) {
  constexpr std::uint64_t kLargest = 128U << 10U;  // what the kernel would read ahead
  if (node.was_cached) return;
  node.was_cached = true;
  if (node.bytes() <= kLargest) fill(node, 0);
}

void PageFiller::after_release(Node& node) {
  constexpr std::uint64_t kMostBytes = 1U << 20U;  // no more work than one write
  const std::optional<std::uint64_t> offset = node.open_file()->whole_pages_end;
  if (!offset || !node.has_name() || node.bytes() > *offset + kMostBytes) return;
  if (fill(node, *offset)) node.was_cached = true;
}

// A read through another handle may hold a page's lock while it waits for this thread. A presumed
// node may have handles that a crash has made this daemon forget.
bool PageFiller::fill(const Node& node, std::uint64_t offset) {
  if (!kernel_.can_fill_pages()) return false;
  if (node.presumed || node.is_unreadable() || node.open_file()->handles.size() > 1) return false;
  if (offset >= node.bytes()) return true;
  const auto give = [&](std::string_view bytes) { kernel_.fill_pages(node.number, offset, bytes); };
  return store_.read_from_memory(node.number, offset, node.bytes() - offset, give);
}

}  // namespace lrufs::cache
