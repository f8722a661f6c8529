// Keeps a sample of the paths, chosen by hash, in order of use, evicted ones too. An LRU cache
// holds the most lately used files, so each of the five sizes holds a prefix of that order. The
// order is cut into bands where the prefixes end, and a path's band is its reuse distance.
//
// The real hits and puts are counted in full. The sample only estimates how many of them would have
// gone the other way, so it does not matter whether the few hottest paths are in it.

#include "policy/size_curve.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <boost/pool/pool_alloc.hpp>
#include <cstddef>
#include <iterator>
#include <list>

#include "policy/limits.h"

namespace lrufs::policy {
namespace {

constexpr std::size_t kBands = kCurveFactors.size();
constexpr std::size_t kRealBand = 2;

// Past this many paths, which take about 5 MiB, the sample is halved.
constexpr std::size_t kMaxSampledPaths = 57'000;
constexpr std::uint64_t kMinSampledRequests = 100;

}  // namespace

struct SizeCurve::Sample {
  struct Path {
    PathHash hash{};
    std::uint64_t size = 0;
    std::uint8_t band = 0;
    std::uint8_t put_from = kBands;  // the band it was in when it was put, until it is hit
  };

  // They outlive their files. Allocated one by one among those, each would keep a page resident.
  using Paths = std::list<Path, boost::fast_pool_allocator<Path>>;

  struct Band {
    Paths paths;  // the most lately used first
    double bytes = 0;
    bool has_overflowed = false;
    double hits_gained = 0;  // against the real cache; negative for the smaller ones
  };

  std::uint64_t max_size = kUnlimited;
  std::uint64_t max_entries = kUnlimited;
  std::uint64_t hits = 0;
  std::uint64_t puts = 0;
  std::uint64_t sampled_requests = 0;
  std::uint64_t highest_hash = kUnlimited;  // in the sample
  double weight = 1;                        // how many paths a sampled one stands for
  std::array<Band, kBands> bands;
  absl::flat_hash_map<PathHash, Paths::iterator> index;

  [[nodiscard]] bool covers(PathHash hash) const {
    return static_cast<std::uint64_t>(hash) <= highest_hash &&
           (max_size != kUnlimited || max_entries != kUnlimited);
  }

  // The sample's share of `limit`, in the cache that ends with `band`.
  [[nodiscard]] double scaled(std::uint64_t limit, std::size_t band) const {
    return static_cast<double>(limit) * kCurveFactors[band] / weight;
  }

  // Takes a path out, and returns what was known of it; its band is kBands if nothing.
  Path take(PathHash hash) {
    const auto found = index.find(hash);
    if (found == index.end()) return {hash, 0, kBands};
    const Path path = *found->second;
    bands[path.band].bytes -= static_cast<double>(path.size);
    bands[path.band].paths.erase(found->second);
    index.erase(found);
    return path;
  }

  void push(Path path) {
    // A cache rejects a file that is too large for it, and evicts nothing.
    const auto size = static_cast<double>(path.size);
    while (path.band != kBands && size > scaled(max_size, path.band)) ++path.band;
    if (path.band == kBands) return;
    Band& band = bands[path.band];
    band.paths.push_front(path);
    band.bytes += size;
    index[path.hash] = band.paths.begin();
    while (index.size() > kMaxSampledPaths) halve();
    evict();
  }

  void evict() {
    double bytes = 0;
    double entries = 0;
    for (std::size_t number = 0; number < kBands; ++number) {
      const Band& band = bands[number];
      while (!band.paths.empty() &&
             (bytes + band.bytes > scaled(max_size, number) ||
              entries + static_cast<double>(band.paths.size()) > scaled(max_entries, number))) {
        demote_last(number);
      }
      bytes += band.bytes;
      entries += static_cast<double>(band.paths.size());
    }
  }

  void demote_last(std::size_t number) {
    Band& band = bands[number];
    band.has_overflowed = true;
    const auto last = std::prev(band.paths.end());
    if (number + 1 == kBands) {
      take(last->hash);
      return;
    }
    Band& next = bands[++last->band];
    band.bytes -= static_cast<double>(last->size);
    next.bytes += static_cast<double>(last->size);
    next.paths.splice(next.paths.begin(), band.paths, last);
  }

  void halve() {
    highest_hash /= 2;
    weight *= 2;
    for (Band& band : bands) {
      for (auto path = band.paths.begin(); path != band.paths.end();) {
        const PathHash hash = (path++)->hash;
        if (!covers(hash)) take(hash);
      }
    }
  }

  // A put of a path in band `from` would have been a hit in the larger caches that still had it.
  void credit(std::size_t from, double amount) {
    for (std::size_t number = std::max(from, kRealBand + 1); number < kBands; ++number) {
      bands[number].hits_gained += amount;
    }
  }

  void put(PathHash hash, std::uint64_t size) {
    ++sampled_requests;
    const std::uint8_t from = take(hash).band;
    credit(from, weight);
    push({hash, size, 0, from});
  }

  void hit(PathHash hash, std::uint64_t size) {
    ++sampled_requests;
    const std::size_t from = take(hash).band;
    for (std::size_t number = 0; number < std::min(from, kRealBand); ++number) {
      // A file from before the sample began gets the benefit of the doubt, while there is room.
      if (from < kBands || bands[number].has_overflowed) bands[number].hits_gained -= weight;
    }
    push({hash, size});
  }
};

SizeCurve::SizeCurve() : sample_(std::make_unique<Sample>()) {}
SizeCurve::~SizeCurve() = default;

void SizeCurve::set_limits(std::uint64_t max_size, std::uint64_t max_entries) {
  if (max_size == sample_->max_size && max_entries == sample_->max_entries) return;
  // What was counted holds for the old limits only.
  sample_ = std::make_unique<Sample>();
  sample_->max_size = max_size;
  sample_->max_entries = max_entries;
}

void SizeCurve::hit(PathHash path, std::uint64_t size) {
  ++sample_->hits;
  if (sample_->covers(path)) sample_->hit(path, size);
}

void SizeCurve::put(PathHash path, std::uint64_t size) {
  ++sample_->puts;
  if (sample_->covers(path)) sample_->put(path, size);
}

void SizeCurve::moved(PathHash from, PathHash to, std::uint64_t size) {
  if (sample_->covers(from)) {
    sample_->credit(sample_->take(from).put_from, -sample_->weight);
    if (sample_->sampled_requests > 0) --sample_->sampled_requests;
  }
  if (sample_->covers(to)) sample_->put(to, size);
}

void SizeCurve::removed(PathHash path) {
  if (sample_->covers(path)) sample_->take(path);
}

std::uint64_t SizeCurve::requests() const {
  return sample_->hits + sample_->puts;
}

std::vector<CurvePoint> SizeCurve::estimate() const {
  const auto hits = static_cast<double>(sample_->hits);
  const double requests = hits + static_cast<double>(sample_->puts);
  if (sample_->sampled_requests < kMinSampledRequests || requests == 0) return {};
  std::vector<CurvePoint> curve;
  curve.reserve(kBands);
  for (std::size_t number = 0; number < kBands; ++number) {
    const double rate = (hits + sample_->bands[number].hits_gained) / requests;
    curve.push_back({kCurveFactors[number], std::clamp(rate, 0.0, 1.0)});
  }
  return curve;
}

}  // namespace lrufs::policy
