#include "fs/cache/persist/journal.h"

#include "fs/cache/tree/open_file.h"
#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

constexpr std::size_t kChangeBytesPerSync = 1U << 20U;

}  // namespace

Result<> Journal::start(std::string_view inherited, std::function<std::string()> checkpoint) {
  return SharedLog::make().map([&](SharedLog log) {
    const auto keep = [this](const auto& change) { records::append(changes_, change); };
    records::each<saved::Touched>(inherited, keep);
    // The numbers of lost commits will be given again. The store makes one commit as it starts, and
    // the next has the repair.
    const auto renumber = [&, open = deps_.store.commit_number()](auto change) {
      if (change.commit >= open) change.commit = open + 1;
      keep(change);
    };
    records::each<saved::Edited>(inherited, renumber);
    records::each<saved::Named>(inherited, keep);
    records::each<saved::Moved>(inherited, renumber);
    log_ = std::move(log);
    checkpoint_ = std::move(checkpoint);
    sync_at_ = changes_.empty() ? kChangeBytesPerSync : 0;
    deps_.dirty.listener = this;
    rewrite();
  });
}

bool Journal::may_lose(const Node& file) const {
  constexpr Timestamp kUntilSaved = 2 * kSecond;
  return log_ && (file.open_file()->writing_handles > 0 || DirtyNodes::has_change(file) ||
                  now() - file.metadata.ctime < kUntilSaved);
}

void Journal::trim_if_due() {
  if (!log_) return;
  if (!is_syncing_ && changes_.size() > sync_at_) forget_safe_changes();
  if (log_->size() > rewrite_at_) rewrite();
}

void Journal::edited(const Node& node) {
  add_change(saved::Edited{node.number, node.is_unfinished(), deps_.store.commit_number()});
}

void Journal::named(const Link& link, const Node* node) {
  add_change(saved::Named{link.parent->number, link.name(),
                          node != nullptr ? node->number : InodeNumber{},
                          node != nullptr && node->is_directory()});
}

void Journal::forget_safe_changes() {
  is_syncing_ = true;
  const auto forget = [this, size = changes_.size()](bool is_synced) {
    if (is_synced) changes_.erase(0, size);
    sync_at_ = changes_.size() + kChangeBytesPerSync;
    is_syncing_ = false;
    rewrite();
  };
  deps_.writer.sync([this, forget](const Result<>& synced) {
    deps_.loop.post([this, forget, is_synced = synced.has_value()] {
      deps_.kernel.after_invalidations([=, this] { deps_.loop.post([=] { forget(is_synced); }); });
    });
  });
}

void Journal::rewrite() {
  log_->replace(checkpoint_() + changes_);
  rewrite_at_ = (2 * log_->size()) + (2 * kChangeBytesPerSync);
}

}  // namespace lrufs::cache
