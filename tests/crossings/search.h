#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "tests/crossings/operation.h"

// Runs scripts in child processes, so that a crash or an endless loop is a fault like any other.
namespace lrufs::crossings {

struct Fault {
  std::string kind;
  std::string detail;
  std::uint64_t seed = 0;
  Script script;  // up to the fault
};

struct Search {
  Pace pace = Pace::kWatched;
  bool restarts = false;
  std::uint64_t first_seed = 1;
  std::uint64_t operations = 0;
};

struct Findings {
  std::uint64_t operations = 0;
  std::uint64_t seeds = 0;
  std::uint64_t failed_seeds = 0;
  std::vector<Fault> faults;  // the shortest of each kind
};

// Tries one seed after another, until it has done that many operations or found many faults.
Findings search(const Search& wanted);

std::optional<Fault> replay(const Script& script);

// The script of one seed, aimed at the names that the cache had at each moment.
Script script_of(std::uint64_t seed, Pace pace, bool restarts);

}  // namespace lrufs::crossings
