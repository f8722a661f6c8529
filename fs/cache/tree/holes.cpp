#include "fs/cache/tree/holes.h"

#include <algorithm>

#include "store/format/coding.h"

namespace lrufs::cache {
namespace {

// That of the store, in which SEEK_HOLE tells of holes too. It is part of the format.
constexpr std::uint64_t kHoleBlock = 64U << 10U;
constexpr std::size_t kMostRuns = 256;

std::uint64_t blocks_for(std::uint64_t bytes) {
  return (bytes + kHoleBlock - 1) / kHoleBlock;
}

}  // namespace

void Holes::add(File file, std::uint64_t begin, std::uint64_t end) {
  set(file, {blocks_for(begin), end / kHoleBlock}, true);
}

void Holes::fill(File file, std::uint64_t begin, std::uint64_t end) {
  set(file, {begin / kHoleBlock, blocks_for(end)}, false);
}

void Holes::add_tail(File file, std::uint64_t begin, std::uint64_t size) {
  set(file, {blocks_for(begin), blocks_for(size)}, true);
}

void Holes::cut(File file, std::uint64_t size) {
  set(file, {blocks_for(size), ~std::uint64_t{0}}, false);
}

std::uint64_t Holes::data_bytes(File file, std::uint64_t size) const {
  const auto found = runs_.find(file);
  if (found == runs_.end()) return size;
  std::uint64_t bytes = size;
  for (const Run& run : found->second) {
    bytes -= std::min(size, run.end * kHoleBlock) - std::min(size, run.first * kHoleBlock);
  }
  return bytes;
}

std::string Holes::encode(File file) const {
  std::string bytes;
  const auto found = runs_.find(file);
  if (found == runs_.end()) return bytes;
  store::Encoder out(bytes);
  std::uint64_t at = 0;
  for (const Run& run : found->second) {
    out.number(run.first - at);
    out.number(run.end - run.first);
    at = run.end;
  }
  return bytes;
}

void Holes::restore(File file, std::string_view encoded) {
  std::uint64_t at = 0;
  for (store::Decoder in(encoded); in.ok() && !in.rest().empty();) {
    const std::uint64_t first = at + in.number();
    at = first + in.number();
    runs_[file].push_back({first, at});
  }
}

void Holes::set(File file, Run blocks, bool is_hole) {
  if (blocks.first >= blocks.end || (!is_hole && !runs_.contains(file))) return;
  std::vector<Run> runs;
  const auto keep = [&](Run run) {
    if (run.first >= run.end) return;
    if (runs.empty() || runs.back().end < run.first) return runs.push_back(run);
    runs.back().end = run.end;
  };
  std::vector<Run>& former = runs_[file];
  for (const Run& run : former) keep({run.first, std::min(run.end, blocks.first)});
  if (is_hole) keep(blocks);
  for (const Run& run : former) keep({std::max(run.first, blocks.end), run.end});
  if (runs.size() > kMostRuns) {
    runs.erase(std::ranges::min_element(runs, {}, [](Run run) { return run.end - run.first; }));
  }
  former = std::move(runs);
  if (former.empty()) runs_.erase(file);
}

}  // namespace lrufs::cache
