#pragma once

#include "tests/crossings/search.h"

namespace lrufs::crossings {

// Gives a fault of the same kind, with as few operations and as plain a setup as it finds in about
// that time.
Fault shrink(Fault fault, std::chrono::seconds time);

}  // namespace lrufs::crossings
