#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "store/util/error.h"

// Runs operations in client processes, and times them.
namespace lrufs::bench {

using Operation = std::function<Result<>(std::uint64_t index)>;

// Splits the indexes below `count` among processes that start together.
// Gives the seconds until the last of them was done.
Result<double> time_clients(std::uint64_t processes, std::uint64_t count,
                            const Operation& operation);

struct Durations {
  double seconds = 0;  // of all operations
  double slowest = 0;  // of one
};

// Runs the operations in this process, and looks at the clock after each.
Result<Durations> time_singly(std::uint64_t count, const Operation& operation);

// Repeats `probe` for as long as another process runs `background`.
// Gives the seconds that each probe took, in ascending order.
Result<std::vector<double>> time_beside(const std::function<Result<>()>& background,
                                        const Operation& probe);

}  // namespace lrufs::bench
