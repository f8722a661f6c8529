#include "fs/cache/entry/stems.h"

namespace lrufs::cache {
namespace {

// A hash stands for the key, to spare its text. Were two ever equal, their stems would be one
// entry, which costs a miss at worst. The highest bit keeps it apart from inode numbers.
InodeNumber number_of(const Node& directory, const policy::StemKey& key) {
  const auto seed =
      (static_cast<std::uint64_t>(directory.number) << 20U) ^ static_cast<std::uint64_t>(key.rule);
  const policy::PathHash hash = hash_of(hash_of(policy::PathHash{seed}, {}), key.text);
  return InodeNumber{static_cast<std::uint64_t>(hash) | std::uint64_t{1} << 63U};
}

}  // namespace

Stem* Stems::find(InodeNumber number) const {
  const auto found = stems_.find(number);
  return found != stems_.end() ? found->second.get() : nullptr;
}

Stem* Stems::find(const Node& directory, const policy::StemKey& key) const {
  return find(number_of(directory, key));
}

Stem& Stems::obtain(Node& directory, const policy::StemKey& key) {
  const InodeNumber number = number_of(directory, key);
  std::unique_ptr<Stem>& stem = stems_[number];
  if (stem) return *stem;
  stem = std::make_unique<Stem>();
  stem->number = number;
  stem->of_sidecars = key.rule == policy::kSidecarStem;
  if (stem->of_sidecars) ++directory.directory().sidecar_stems;
  entries_.move(*stem, &directory.directory());
  return *stem;
}

// Each file's record carries its stem's last use and mark, and the one that left may have had the
// only copy.
Stem* Stems::lost_file(Stem& stem) {
  if (stem.order().first() != nullptr) {
    dirty_.note_change(node_for(stem));
    return &stem;
  }
  if (stem.of_sidecars) --as_directory(*above(stem))->sidecar_stems;
  table_.forget(stem);
  entries_.move(stem, nullptr);
  stems_.erase(InodeNumber{stem.number});
  return nullptr;
}

InodeNumber Stems::retire(Stem& stem) {
  table_.forget(stem);
  entries_.set_phase(stem, Container::Phase::kLeaving);
  auto owner = stems_.extract(stem.number);
  do {
    stem.number = InodeNumber{static_cast<std::uint64_t>(stem.number) + 1};
  } while (stems_.contains(stem.number));
  stems_[stem.number] = std::move(owner.mapped());
  return stem.number;
}

bool Stems::is_needless(const Stem& stem) {
  Item* first = stem.order().first();
  if (!stem.of_sidecars || stem.is_leaving() || first != stem.order().last()) return false;
  return first != nullptr && as_node(*first)->links != nullptr &&
         !as_node(*first)->links->has(Link::kSidecar);
}

}  // namespace lrufs::cache
