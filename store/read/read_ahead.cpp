#include "store/read/read_ahead.h"

#include <algorithm>
#include <utility>

namespace lrufs::store {
namespace {

constexpr std::uint64_t kFirstBatch = 64 * kKiB;
// Of one batch of each stream that is in use. The block cache holds two, and what was just read.
constexpr std::uint64_t kMostBytes = 2 * kMiB;
// A stream that had none of so many reads is out of use.
constexpr std::uint64_t kRecentReads = 32;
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
    if (!stream->fetching)
      *stream = {chunks.first, chunks.last + 1, chunks.last + 1, chunks, 0, ++reads_};
    return std::nullopt;
  }

  stream->last_used = ++reads_;
  stream->end = std::max(stream->end, chunks.last + 1);
  stream->latest = chunks;
  return next_batch(*stream);
}

std::optional<ReadAhead::Batch> ReadAhead::finish(const Batch& batch, Sequence end) {
  Stream& stream = streams_.at(batch.stream);
  stream.end = std::max(stream.end, end);
  stream.fetching = false;
  return next_batch(stream);
}

std::optional<ReadAhead::Batch> ReadAhead::next_batch(Stream& stream) {
  if (stream.fetching || stream.latest.last < stream.trigger) return std::nullopt;
  stream.first = std::min(stream.trigger, stream.latest.first) - kLargestGap;
  stream.trigger = stream.end;
  const auto in_use = std::ranges::count_if(streams_, [&](const Stream& each) {
    return each.batch_bytes > 0 && reads_ - each.last_used < kRecentReads;
  });
  const std::uint64_t largest = kMostBytes / std::max<std::uint64_t>(in_use, 2);
  stream.batch_bytes = std::clamp(2 * stream.batch_bytes, kFirstBatch, largest);
  stream.fetching = true;
  return Batch{static_cast<std::size_t>(&stream - streams_.data()), stream.end, stream.batch_bytes};
}

}  // namespace lrufs::store
