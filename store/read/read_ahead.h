#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "store/format/format.h"
#include "store/rocks/database.h"

namespace lrufs::store {

// Detects reads that follow the chunk log, as those of a large file or an unpacked tree do, and
// says what to fetch ahead of them. It is not thread-safe.
//
// A stream's next batch starts when its reader reaches the latest one, so it is at most two ahead.
class ReadAhead {
 public:
  struct Batch {
    std::size_t stream = 0;
    Sequence first = 0;
    std::uint64_t bytes = 0;
  };

  // These chunks were read together. Each batch that it gives must be finished.
  std::optional<Batch> on_read(SequenceRange chunks);
  // The batch has fetched the chunks before `end`. Gives the next, if its reader is there already.
  std::optional<Batch> finish(const Batch& batch, Sequence end);

 private:
  struct Stream {
    Sequence first = 0;    // reads from here up to `end` belong to it
    Sequence trigger = 0;  // a read from here on starts the next batch
    Sequence end = 0;      // of what was read or fetched
    SequenceRange latest;  // read
    std::uint64_t batch_bytes = 0;
    std::uint64_t last_used = 0;
    bool fetching = false;
  };

  std::optional<Batch> next_batch(Stream& stream);

  std::array<Stream, 4> streams_;
  std::uint64_t reads_ = 0;
};

}  // namespace lrufs::store
