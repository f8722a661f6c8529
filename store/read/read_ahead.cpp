#include "store/read/read_ahead.h"

#include <algorithm>
#include <utility>

namespace lrufs::store {
namespace {

constexpr std::uint64_t kFirstBatch = 64 * kKiB;
// The block cache holds two for each stream, and as much again that was just read.
constexpr std::uint64_t kLargestBatch = 512 * kKiB;
// A reader may pass over this many chunks, and one that a batch has not reached yet many more.
constexpr Sequence kLargestGap = 8;
constexpr Sequence kLargestGapInBatch = 256;

}  // namespace

std::optional<ReadAhead::Batch> ReadAhead::on_read(SequenceRange chunks) {
  auto* stream = std::ranges::find_if(streams_, [&](const Stream& each) {
    const Sequence gap = each.fetching ? kLargestGapInBatch : kLargestGap;
    return each.first <= chunks.last && chunks.first < each.end + gap;
  });
  if (stream == streams_.end()) {
    stream = std::ranges::min_element(
        streams_, {}, [](const Stream& each) { return std::pair(each.fetching, each.last_used); });
    if (!stream->fetching) *stream = {chunks.first, chunks.last + 1, chunks.last + 1, 0, ++reads_};
    return std::nullopt;
  }

  stream->last_used = ++reads_;
  stream->end = std::max(stream->end, chunks.last + 1);
  if (stream->fetching || chunks.last < stream->trigger) return std::nullopt;
  stream->first = std::min(stream->trigger, chunks.first) - kLargestGap;
  stream->trigger = stream->end;
  stream->batch_bytes = std::clamp(2 * stream->batch_bytes, kFirstBatch, kLargestBatch);
  stream->fetching = true;
  return Batch{static_cast<std::size_t>(stream - streams_.begin()), stream->end,
               stream->batch_bytes};
}

void ReadAhead::finish(const Batch& batch, Sequence end) {
  Stream& stream = streams_.at(batch.stream);
  stream.end = std::max(stream.end, end);
  stream.fetching = false;
}

}  // namespace lrufs::store
