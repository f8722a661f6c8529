#include "store/rocks/compaction_filter.h"

#include <rocksdb/compaction_filter.h>

#include <algorithm>
#include <string>

namespace lrufs::store {
namespace {

thread_local const Sifting* current_sifting = nullptr;

// Passes over dead chunks without reading most of them.
class Sieve final : public rocksdb::CompactionFilter {
 public:
  explicit Sieve(const Sifting& sifting) : sifting_(sifting) {}

  Decision FilterV2(int /*level*/, const rocksdb::Slice& key, ValueType /*type*/,
                    const rocksdb::Slice& /*value*/, std::string* /*new_value*/,
                    std::string* skip_until) const override {
    const auto sequence = decode_chunk_key(key.ToStringView());
    if (!sequence) return Decision::kKeep;
    const Sequence next = sifting_.next_kept(*sequence);
    if (next == *sequence) return Decision::kKeep;
    *skip_until = encode_chunk_key(next);
    return Decision::kRemoveAndSkipUntil;
  }

  [[nodiscard]] const char* Name() const override { return "lrufs.Sieve"; }

 private:
  const Sifting& sifting_;
};

class SieveFactory final : public rocksdb::CompactionFilterFactory {
 public:
  std::unique_ptr<rocksdb::CompactionFilter> CreateCompactionFilter(
      const rocksdb::CompactionFilter::Context& /*context*/) override {
    return current_sifting != nullptr ? std::make_unique<Sieve>(*current_sifting) : nullptr;
  }

  [[nodiscard]] const char* Name() const override { return "lrufs.SieveFactory"; }
};

}  // namespace

Sifting::Sifting(SequenceRange range, std::vector<Sequence> keep)
    : range_(range), keep_(std::move(keep)) {
  current_sifting = this;
}

Sifting::~Sifting() {
  current_sifting = nullptr;
}

bool Sifting::is_under_way() {
  return current_sifting != nullptr;
}

Sequence Sifting::next_kept(Sequence sequence) const {
  if (!range_.contains(sequence)) return sequence;
  const auto next = std::ranges::lower_bound(keep_, sequence);
  return next != keep_.end() ? *next : range_.last + 1;
}

std::shared_ptr<rocksdb::CompactionFilterFactory> make_sieve_factory() {
  return std::make_shared<SieveFactory>();
}

}  // namespace lrufs::store
