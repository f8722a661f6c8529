#include "fs/cache/entry/entries.h"

#include <algorithm>

#include "fs/cache/file/open_file.h"
#include "fs/cache/tree/directory.h"
#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

using Standing = Entry::Standing;

policy::Usage usage_of(const Entry& entry) {
  return {entry.bytes, entry.standing == Standing::kNameless ? 0U : 1U, entry.inodes};
}

policy::Usage uncounted_part(const Entry& entry) {
  return entry.uncounted ? usage_of(entry) - policy::Usage{.bytes = entry.bytes} : policy::Usage{};
}

bool is_held(const Entry& entry) {
  return entry.holds > 0 || entry.standing != Standing::kInLine;
}

std::uint64_t uncounted_bytes(const Node& node) {
  const OpenFile* file = node.open_file();
  return file != nullptr ? node.bytes() - file->counted_bytes : 0;
}

bool was_never_counted(const Node& node) {
  return node.open_file() != nullptr && node.open_file()->never_counted;
}

}  // namespace

Ledger::~Ledger() {
  for (const auto& [use, entry] : restored_) delete entry;
  for (Line* line : {&line_, &kept_}) {
    while (Entry* entry = line->oldest()) {
      line->erase(*entry);
      delete entry;
    }
  }
}

template <typename Change>
void Ledger::relist(Entry& entry, Entry* near, Change change) {
  unbook(entry);
  if (Line* line = line_of(entry)) {
    if (near == nullptr) near = line->after(entry);
    line->erase(entry);
  }
  change();
  if (near != nullptr && near->standing != entry.standing) near = nullptr;
  if (Line* line = line_of(entry)) line->insert(entry, near);
  book(entry);
}

Entry& Ledger::found(Node& node, EntryKind kind, Standing standing) {
  Entry* former = node.entry;
  Entry& entry = *new Entry;
  entry.anchor = &node;
  entry.kind = kind;
  entry.standing = standing;
  entry.booked = true;
  entry.uncounted = was_never_counted(node);
  if (former != nullptr) {
    entry.use = former->use;
    entry.used_at = former->used_at;
    journal_.used(node);
  }
  if (Line* line = line_of(entry)) {
    line->insert(entry, former != nullptr && former->standing == standing ? former : nullptr);
  }
  book(entry);
  transfer(node, &entry);
  return entry;
}

void Ledger::join(Node& node, Entry& entry) {
  Entry* former = node.entry;
  if (former == &entry) return;
  const bool is_later = former != nullptr && former->use > entry.use;
  if (is_later) {
    relist(entry, former, [&] {
      entry.use = former->use;
      entry.used_at = former->used_at;
    });
  }
  // A file that stood alone has that use in its own record already.
  const bool has_record_of_use =
      is_later && former->anchor == &node && entry.kind == EntryKind::kStem;
  transfer(node, &entry);
  if (has_record_of_use && !entry.doomed) {
    relist(entry, nullptr, [&] { entry.anchor = &node; });
  } else if (is_later) {
    journal_.used(*entry.anchor);
  }
  if (!was_never_counted(node)) set_counted(entry);
}

void Ledger::leave(Node& node) {
  transfer(node, nullptr);
}

void Ledger::set_standing(Entry& entry, Standing standing) {
  if (entry.standing != standing) relist(entry, nullptr, [&] { entry.standing = standing; });
}

void Ledger::set_anchor(Entry& entry, Node& anchor) {
  relist(entry, nullptr, [&] { entry.anchor = &anchor; });
  journal_.changed(anchor);
}

void Ledger::set_counted(Entry& entry) {
  if (!entry.uncounted) return;
  unbook(entry);
  entry.uncounted = false;
  book(entry);
}

void Ledger::retire(Entry& entry) {
  unbook(entry);
  entry.booked = false;
  doomed_.erase(&entry);
}

void Ledger::use(Entry& entry) {
  Line* line = line_of(entry);
  if (line == nullptr) return;
  line->erase(entry);
  entry.use = ++last_use_;
  entry.used_at = now();
  line->insert(entry);
  journal_.used(*entry.anchor);
}

Entry* Ledger::next_victim() {
  if (budget_.evictable().entries == 0) return nullptr;
  while (line_.oldest()->holds > 0) use(*line_.oldest());
  return line_.oldest();
}

void Ledger::doom(Entry& entry, Cause cause) {
  if (entry.doomed || line_of(entry) == nullptr) return;
  entry.doomed = true;
  doomed_.emplace(&entry, cause);
  journal_.changed(*entry.anchor);
}

std::optional<std::pair<Entry*, Cause>> Ledger::next_doomed() const {
  if (doomed_.empty()) return std::nullopt;
  for (const auto& [entry, cause] : doomed_) {
    if (entry->holds == 0) return std::pair(entry, cause);
  }
  return std::nullopt;
}

void Ledger::restore(Node& node, EntryKind kind, std::uint64_t use, Timestamp used_at) {
  Entry& entry = *new Entry;
  entry.anchor = &node;
  entry.kind = kind;
  entry.use = use;
  entry.used_at = used_at;
  entry.booked = true;
  node.entry = &entry;
  add_share(node);
  restored_.emplace_back(use, &entry);
  last_use_ = std::max(last_use_, use);
}

void Ledger::line_up() {
  std::ranges::sort(restored_, [](const auto& left, const auto& right) {
    if (left.first != right.first) return left.first < right.first;
    return left.second->rank() < right.second->rank();
  });
  for (const auto& [use, entry] : std::exchange(restored_, {})) line_.insert(*entry);
}

void Ledger::add_share(Node& node) {
  budget_.uncounted.bytes += uncounted_bytes(node);
  Entry* entry = node.entry;
  if (entry == nullptr) {
    node.booked_inodes = node.link_count;
    budget_.total.inodes += node.booked_inodes;
    budget_.held.inodes += node.booked_inodes;
    return;
  }
  node.booked_inodes = std::max<std::uint16_t>(node.link_count, 1);
  entry->bytes += node.bytes();
  entry->inodes += node.booked_inodes;
  if (node.holds > 0) ++entry->holds;
  book(*entry);
}

void Ledger::remove_share(Node& node) {
  budget_.uncounted.bytes -= uncounted_bytes(node);
  Entry* entry = node.entry;
  if (entry == nullptr) {
    budget_.total.inodes -= node.booked_inodes;
    budget_.held.inodes -= node.booked_inodes;
    return;
  }
  unbook(*entry);
  entry->bytes -= node.bytes();
  entry->inodes -= node.booked_inodes;
  if (node.holds > 0) --entry->holds;
}

void Ledger::book(const Entry& entry) {
  if (!entry.booked) return;
  const policy::Usage usage = usage_of(entry);
  budget_.total += usage;
  if (is_held(entry)) budget_.held += usage;
  budget_.uncounted += uncounted_part(entry);
  Tally& tally = entry.anchor->folder->directory().tally;
  tally.bytes += usage.bytes;
  tally.entries += usage.entries;
}

void Ledger::unbook(const Entry& entry) {
  if (!entry.booked) return;
  const policy::Usage usage = usage_of(entry);
  budget_.total -= usage;
  if (is_held(entry)) budget_.held -= usage;
  budget_.uncounted -= uncounted_part(entry);
  Tally& tally = entry.anchor->folder->directory().tally;
  tally.bytes -= usage.bytes;
  tally.entries -= usage.entries;
}

void Ledger::transfer(Node& node, Entry* entry) {
  remove_share(node);
  if (Entry* former = std::exchange(node.entry, entry)) {
    // A doomed group that is dissolved by a rename is still short of a file.
    const bool is_dissolving = !former->booked && former->standing != Standing::kEvicted;
    if (former->doomed && is_dissolving && entry != nullptr) doom(*entry, Cause::kLost);
    if (former->inodes > 0) {
      book(*former);
    } else {
      if (Line* line = line_of(*former)) line->erase(*former);
      if (former->doomed) doomed_.erase(former);
      delete former;
    }
  }
  if (entry != nullptr) unbook(*entry);
  add_share(node);
}

Ledger::Line* Ledger::line_of(const Entry& entry) {
  if (entry.standing == Standing::kInLine) return &line_;
  return entry.standing == Standing::kKept ? &kept_ : nullptr;
}

}  // namespace lrufs::cache
