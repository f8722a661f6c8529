#include "fs/origin/blocks/fetch.h"

namespace lrufs::origin {

Fetch::Fetch(const Walk::Deps& deps, Shelf& shelf, const File& top)
    : pool_(deps.pool), shelf_(shelf) {
  const Walk::Visitor visitor{.wants = [](const File& /*file*/) { return true; },
                              .visit = [this](const Block& block) { return visit(block); },
                              .failed = [this](const Error& error) { note_error(error); }};
  walk_ = std::make_shared<Walk>(deps, top, visitor);
  walk_->resume();
}

std::optional<Result<>> Fetch::outcome() const {
  if (failure_) return fail(*failure_);
  return walk_->is_done() && totals_.queued == 0 ? std::optional(Result<>()) : std::nullopt;
}

bool Fetch::visit(const Block& block) {
  if (failure_) return false;
  const auto saved = [this, alive = weak_from_this(), size = block.size()](const Result<>& result) {
    if (alive.expired()) return;
    --totals_.queued;
    if (result) {
      totals_.bytes += size;
    } else if (result.error().code == ENOSPC || result.error().code == EFBIG) {
      totals_.bytes_without_room += size;
    } else {
      note_error(result.error());
    }
  };
  if (pool_.is_saved(block)) {
    shelf_.use(block, want_);
    totals_.bytes_present += block.size();
  } else if (!shelf_.has_room(block, want_)) {
    totals_.bytes_without_room += block.size();
  } else if (++totals_.queued; !pool_.try_to_get(block, want_, saved)) {
    --totals_.queued;
    walk_->resume_when_pool_is_free();
    return false;
  }
  if (block.index == 0) ++totals_.listed;
  return true;
}

void Fetch::note_error(const Error& error) {
  if (error.code == EIO || error.code == ESHUTDOWN) failure_ = error;
  ++totals_.missed;
}

}  // namespace lrufs::origin
