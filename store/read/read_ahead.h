#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "store/format/format.h"
#include "store/rocks/database.h"

namespace lrufs::store {

// Detects reads that follow the chunk log, as those of a large file or an unpacked tree do, and
// says what to fetch ahead of them. It is not thread-safe.
//
// A stream's batches double as its reader reaches each. At their full size it keeps several ahead,
// so that the disk works on one while another is checked.
class ReadAhead {
 public:
  struct Batch {
    std::size_t stream = 0;
    Sequence first = 0;
    std::uint64_t bytes = 0;
  };

  // These chunks were read together. Each batch that it gives must be passed to `on_sized`.
  std::optional<Batch> on_read(SequenceRange chunks);
  // The batch will fetch the chunks before `end`. Gives the next, if one is due already.
  std::optional<Batch> on_sized(const Batch& batch, Sequence end);

 private:
  struct Stream {
    Sequence first = 0;           // reads from here up to `end` belong to it
    Sequence end = 0;             // of what was read or fetched
    std::vector<Sequence> ahead;  // where the batches start that the reader has not reached
    std::uint64_t batch_bytes = 0;
    std::uint64_t last_used = 0;
    bool sizing = false;  // the last batch's end is not known yet
  };

  [[nodiscard]] std::uint64_t largest_batch() const;
  std::optional<Batch> next_batch(Stream& stream);

  std::array<Stream, 4> streams_;
  std::uint64_t reads_ = 0;
};

}  // namespace lrufs::store
