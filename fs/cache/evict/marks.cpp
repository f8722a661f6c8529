#include "fs/cache/evict/marks.h"

#include <spdlog/spdlog.h>

#include "fs/cache/evict/protection.h"

namespace lrufs::cache {

std::optional<Cause> Marks::cause_of(const Item& item) const {
  const auto found = item.marked ? causes_.find(item.number) : causes_.end();
  return found != causes_.end() ? std::optional(found->second) : std::nullopt;
}

void Marks::add(Item& entry, Cause cause) {
  if (is_protected(entry, cause)) {
    spdlog::warn("{} is kept, so it stays although it has lost a part", path_of(node_for(entry)));
    return;
  }
  if (entry.marked && cause != Cause::kDamaged) return;
  entry.marked = true;
  causes_[entry.number] = cause;
  dirty_.note_change(node_for(entry));
}

// A rename may have put what was marked into another entry, or made a collection of it.
std::optional<Marks::Due> Marks::take_due() {
  for (const auto& mark : causes_) {
    const auto [number, cause] = mark;  // copied, since it is erased below
    Item* marked = tree_.find(number);
    if (marked == nullptr) marked = stems_.find(number);
    Item* entry = nullptr;
    if (marked != nullptr && marked->marked && node_for(*marked).has_name() &&
        !is_evicted(node_for(*marked))) {
      entry = entry_of(*marked);
      if (entry == nullptr) entry = marked;
      if (is_protected(*marked, cause)) entry = nullptr;
      if (entry != nullptr && is_in_use(*entry)) continue;
      marked->marked = false;
      dirty_.note_change(node_for(*marked));
    }
    causes_.erase(number);
    return Due{entry, cause};
  }
  return std::nullopt;
}

}  // namespace lrufs::cache
