#include "store/read/read_ahead.h"

#include <algorithm>
#include <utility>

namespace lrufs::store {
namespace {

constexpr std::uint64_t kFirstBatch = 64 * kKiB;
// Of one batch of each stream that is in use. The block cache must hold seven times this: the
// batches ahead, the present one, and those that were read since the oldest of them came.
constexpr std::uint64_t kMostBytes = kMiB;
constexpr std::size_t kMostBatchesAhead = 3;
// A stream that had none of so many reads is out of use.
constexpr std::uint64_t kRecentReads = 32;
// A reader may pass over this many chunks, and many more while a batch is being sized.
constexpr Sequence kLargestGap = 8;
constexpr Sequence kLargestGapInBatch = 256;

}  // namespace

std::optional<ReadAhead::Batch> ReadAhead::on_read(SequenceRange chunks) {
  auto* stream = std::ranges::find_if(streams_, [&](const Stream& each) {
    const Sequence gap = each.sizing ? kLargestGapInBatch : kLargestGap;
    return each.first <= chunks.last && chunks.first < each.end + gap;
  });
  const Sequence next = chunks.last + 1;
  if (stream == streams_.end()) {
    stream = std::ranges::min_element(
        streams_, {}, [](const Stream& each) { return std::pair(each.sizing, each.last_used); });
    if (!stream->sizing) *stream = {chunks.first, next, {next}, 0, ++reads_};
    return std::nullopt;
  }

  stream->last_used = ++reads_;
  stream->end = std::max(stream->end, next);
  for (auto& ahead = stream->ahead; !ahead.empty() && ahead.front() < next;) {
    stream->first = std::min(ahead.front(), chunks.first) - kLargestGap;
    stream->batch_bytes = std::clamp(2 * stream->batch_bytes, kFirstBatch, largest_batch());
    ahead.erase(ahead.begin());
  }
  return next_batch(*stream);
}

std::optional<ReadAhead::Batch> ReadAhead::on_sized(const Batch& batch, Sequence end) {
  Stream& stream = streams_.at(batch.stream);
  stream.end = std::max(stream.end, end);
  stream.sizing = false;
  return next_batch(stream);
}

std::uint64_t ReadAhead::largest_batch() const {
  const auto in_use = std::ranges::count_if(streams_, [&](const Stream& each) {
    return each.batch_bytes > 0 && reads_ - each.last_used < kRecentReads;
  });
  return kMostBytes / std::max<std::uint64_t>(in_use, 1);
}

std::optional<ReadAhead::Batch> ReadAhead::next_batch(Stream& stream) {
  const std::size_t wanted = stream.batch_bytes < largest_batch() ? 1 : kMostBatchesAhead;
  if (stream.sizing || stream.ahead.size() >= wanted) return std::nullopt;
  stream.ahead.push_back(stream.end);
  stream.sizing = true;
  return Batch{static_cast<std::size_t>(&stream - streams_.data()), stream.end, stream.batch_bytes};
}

}  // namespace lrufs::store
