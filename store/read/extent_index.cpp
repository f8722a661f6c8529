#include "store/read/extent_index.h"

#include <fmt/format.h>

#include <algorithm>

namespace lrufs::store {

static_assert(sizeof(Head) == sizeof(std::uint64_t));

Result<SharedBytes> read_block(const Database& database, BlockId block, Extent extent,
                               Source source) {
  if (extent.is_hole()) return SharedBytes();
  const auto damaged = [&](int code, std::string_view cause) {
    return fail(code, fmt::format("block {} of inode {} {}", block.index,
                                  static_cast<std::uint64_t>(block.inode), cause));
  };
  if (!extent.has_chunk()) return damaged(kCorrupt, "was lost to damage");
  const auto found = database.get_chunk(extent.sequence, source);
  if (!found && source == Source::kMemory) return fail(found.error());
  if (!found) return damaged(found.error().code, "is unreadable: " + found.error().message);
  const std::optional<SharedBytes>& stored = *found;
  if (!stored) return damaged(kCorrupt, "is missing");
  const auto unpacked = std::make_shared<std::string>();
  const auto chunk = decode_chunk(stored->view, *unpacked);
  if (!chunk || stored->view.size() != extent.size) return damaged(kCorrupt, "is malformed");
  if (chunk->block != block) return damaged(kCorrupt, "leads to another block's chunk");
  const bool was_packed = !unpacked->empty();
  return SharedBytes{chunk->bytes, was_packed ? unpacked : stored->owner};
}

Result<Page> parse_page(InodeNumber inode, std::string_view bytes) {
  if (const auto page = decode_page(bytes)) return *page;
  return fail(kCorrupt, fmt::format("the extents of inode {} are malformed",
                                    static_cast<std::uint64_t>(inode)));
}

Head ExtentIndex::head(InodeNumber inode) const {
  const std::lock_guard lock(mutex_);
  const auto at = heads_.find(inode);
  return at != heads_.end() ? at->second : Head{};
}

void ExtentIndex::publish(std::span<const HeadChange> changes) {
  const std::lock_guard lock(mutex_);
  for (const auto& [inode, head] : changes) {
    if (head.is_empty()) {
      heads_.erase(inode);
    } else {
      heads_.insert_or_assign(heads_.end(), inode, head);
    }
  }
}

Result<Page> ExtentIndex::page(InodeNumber inode, std::uint64_t number, Source source) const {
  std::string bytes;
  return database_.get({inode, number}, bytes, source).and_then([&](bool present) {
    return present ? parse_page(inode, bytes) : Page{};
  });
}

Result<> ExtentIndex::locate(BlockId first, std::span<Extent> extents, Source source) const {
  const Head found = head(first.inode);
  std::optional<Page> current;
  std::uint64_t index = first.index;
  for (Extent& extent : extents) {
    if (index == 0 || !found.may_have_pages()) {
      extent = index == 0 ? found.first_block() : Extent{};
    } else {
      if (!current || index % kBlocksPerPage == 0) {
        const auto loaded = page(first.inode, index / kBlocksPerPage, source);
        if (!loaded) return fail(loaded.error());
        current = *loaded;
      }
      extent = (*current)[index % kBlocksPerPage];
    }
    ++index;
  }
  return {};
}

Result<std::uint64_t> ExtentIndex::find(InodeNumber inode, BlockRange blocks, Seek what) const {
  Page extents;
  for (std::uint64_t index = blocks.first; index < blocks.end;) {
    const std::uint64_t number = index / kBlocksPerPage;
    const std::uint64_t end = std::min(blocks.end, (number + 1) * kBlocksPerPage);
    const auto located = locate({inode, index}, std::span(extents).first(end - index));
    if (!located) return fail(located.error());
    for (std::size_t slot = 0; index < end; ++index, ++slot) {
      if (extents[slot].is_hole() == (what == Seek::kHole)) return index;
    }
    if (what == Seek::kHole || index == blocks.end) continue;
    const auto next = database_.first_key({inode, number + 1}, {inode, kAttachmentPage});
    if (!next) return fail(next.error());
    index = next->value_or(Key{}).page.value_or(kAttachmentPage) * kBlocksPerPage;
  }
  return blocks.end;
}

Result<std::vector<BlockId>> ExtentIndex::blocks_stored_in(SequenceRange range) const {
  constexpr int kHeadsPerLock = 4096;  // readers wait for it
  std::vector<BlockId> blocks;
  for (std::optional<InodeNumber> next = kRootInode; next;) {
    const std::lock_guard lock(mutex_);
    auto at = heads_.lower_bound(*next);
    for (int i = 0; i < kHeadsPerLock && at != heads_.end(); ++i, ++at) {
      if (range.contains(at->second.first_block().sequence)) blocks.push_back({at->first, 0});
    }
    next = at != heads_.end() ? std::optional(at->first) : std::nullopt;
  }
  const auto search = [&](const Key& key, std::string_view value) -> Result<> {
    if (key.is_record() || key.is_attachment()) return {};
    return parse_page(key.inode, value).map([&](const Page& extents) {
      for (std::uint64_t slot = 0; slot < kBlocksPerPage; ++slot) {
        if (!range.contains(extents[slot].sequence)) continue;
        blocks.push_back({key.inode, *key.page * kBlocksPerPage + slot});
      }
    });
  };
  return database_.scan({kRootInode}, std::nullopt, search).map([&] { return std::move(blocks); });
}

}  // namespace lrufs::store
