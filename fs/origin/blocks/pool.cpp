#include "fs/origin/blocks/pool.h"

namespace lrufs::origin {
namespace {

using namespace std::chrono_literals;

// With these, the line always has threads left for names.
constexpr int kMostComing = 48;
constexpr int kMostComingUnasked = 32;
// If a download or a save takes so long, more of them would only be in the way.
constexpr auto kSlow = 2s;
// For so long a block that was read, or guessed, is safe from guesses.
constexpr auto kReadLasts = 20ms;
constexpr auto kGuessLasts = 10s;

std::uint64_t slot_cost_of(const Block& block) {
  return std::max<std::uint64_t>(block.size(), 64U << 10U);  // so that slots are few to search
}

}  // namespace

bool Pool::is_saved(const Block& block) const {
  const auto found = slots_.find(key_of(block));
  return (found == slots_.end() || found->second.is_idle()) && shelf_.has(block);
}

void Pool::use(const Block& block) {
  if (is_saved(block)) return shelf_.use(block, Want::reader());
  if (const auto found = slots_.find(key_of(block)); found != slots_.end()) {
    raise(found->second, Want::reader());
    advance();
  }
}

void Pool::read(const Block& block, std::uint64_t length, Reply<std::string_view> reply) {
  const auto [place, is_new] = slots_.try_emplace(key_of(block), Slot{block});
  Slot& slot = place->second;
  if (is_new) queue_.push_back(place->first);
  if (slot.want.by != Want::By::kReader) raise(slot, Want::reader());
  slot.bytes_read += length;
  if (const std::shared_ptr<const std::string> bytes = slot.bytes) {
    if (slot.is_idle()) slot.become(State::kSpent);
    if (!slot.is_being_read() && is_saved(block)) take(key_of(block));
    reply(*bytes);
  } else {
    slot.readers.push_back(std::move(reply));
  }
  advance();
}

bool Pool::try_to_get(const Block& block, Want want, Reply<> saved) {
  if (const auto found = slots_.find(key_of(block)); found != slots_.end()) {
    if (want.by == Want::By::kGuess) return true;
    if (found->second.saved) return false;
    found->second.saved = std::move(saved);
    raise(found->second, want);
    advance();
    return true;
  }
  const bool is_busy = !queue_.empty() || coming_ >= kMostComingUnasked ||
                       line_.is_crowded(block.file->path) ||
                       oldest(State::kComing, kSlow) != nullptr;
  if (is_busy || !make_room(block, want)) return false;
  download(slots_[key_of(block)] = {block, want, std::move(saved)});
  return true;
}

// An idle block is saved for the new reason alone, or a command could evict as a reader does.
void Pool::raise(Slot& slot, Want want) {
  if (slot.is_idle() || want.by > slot.want.by) slot.want = want;
  if (slot.is_idle()) slot.become(State::kUnsaved);
}

void Pool::when_free(std::function<void()> retry) {
  waiting_.push_back(std::move(retry));
  retry_.set(kSlow);
}

// One block is saved at a time, so that a store that hangs has only that one waiting in it.
void Pool::advance() {
  if (std::exchange(is_advancing_, true)) return;
  for (;;) {
    Slot* unsaved = is_saving() ? nullptr : oldest(State::kUnsaved);
    if (unsaved != nullptr) {
      save(*unsaved);
    } else if (!queue_.empty() && coming_ < kMostComing &&
               make_room(slots_.at(queue_.front()).block, Want::reader())) {
      Slot& next = slots_.at(queue_.front());
      queue_.pop_front();
      download(next);
    } else {
      break;
    }
  }
  is_advancing_ = false;
  if (!queue_.empty()) retry_.set(kSlow);
  for (const std::function<void()>& retry : std::exchange(waiting_, {})) retry();
}

void Pool::download(Slot& slot) {
  slot.become(State::kComing);
  cost_ += slot_cost_of(slot.block);
  ++coming_;
  line_.read(slot.block, [this, &slot, key = key_of(slot.block)](Result<std::string> got) {
    --coming_;
    if (got) {
      const auto bytes = slot.bytes = std::make_shared<std::string>(std::move(*got));
      slot.become(State::kUnsaved);
      for (const auto& reader : std::exchange(slot.readers, {})) reader(*bytes);
    } else {
      fail_slot(key, got.error());
    }
    advance();
  });
}

// Those in the queue would otherwise wait in turns for an origin that hangs.
void Pool::fail_slot(const Key& key, const Error& error) {
  std::vector<Slot> failed;
  failed.push_back(take(key));
  const bool has_hung = !is_answer(error) && Clock::now() - failed[0].since >= kLongestSilence;
  std::erase_if(queue_, [&](const Key& queued) {
    if (!has_hung || !line_.is_failing(slots_.at(queued).block.file->path)) return false;
    failed.push_back(take(queued));
    return true;
  });
  for (const Slot& slot : failed) {
    for (const auto& reader : slot.readers) reader(fail(error));
    if (slot.saved) slot.saved(fail(error));
  }
}

// A reader may come while it is being saved for a lesser reason.
void Pool::save(Slot& slot) {
  slot.become(State::kSaving);
  const auto done = [this, &slot, by = slot.want.by](const Result<>& outcome) {
    const bool is_wanted_more = slot.want.by != by;
    if (!outcome && is_wanted_more) {
      slot.become(State::kUnsaved);
      return advance();
    }
    if (is_wanted_more) shelf_.use(slot.block, slot.want);
    if (slot.saved) std::exchange(slot.saved, {})(outcome);
    slot.become(slot.want.by == Want::By::kGuess ? State::kHeld : State::kSpent);
    if (outcome && !slot.is_being_read()) take(key_of(slot.block));
    advance();
  };
  shelf_.put(slot.block, slot.bytes, slot.want, done);
}

Pool::Slot Pool::take(const Key& key) {
  Slot slot = std::move(slots_.extract(key).mapped());
  if (slot.state != State::kQueued) cost_ -= slot_cost_of(slot.block);
  return slot;
}

// Readers wait for a store that is behind, but not for one that hangs.
bool Pool::make_room(const Block& block, Want want) {
  const bool is_guess = want.by == Want::By::kGuess;
  const bool is_read = want.by == Want::By::kReader;
  while (cost_ + slot_cost_of(block) > (is_read ? kMostBytes : kMostBytesUnasked)) {
    Slot* victim = oldest(State::kSpent, is_guess ? kReadLasts : 0ms);
    if (victim == nullptr) victim = oldest(State::kHeld, is_guess ? kGuessLasts : 0s);
    if (victim == nullptr && is_read && oldest(State::kSaving, kSlow) != nullptr) {
      victim = oldest(State::kUnsaved);
    }
    if (victim == nullptr) return false;
    if (const Slot slot = take(key_of(victim->block)); slot.saved) slot.saved(fail(EIO));
  }
  return true;
}

Pool::Slot* Pool::oldest(State state, Clock::duration time) {
  Slot* found = nullptr;
  for (auto& [key, slot] : slots_) {
    if (slot.state == state && (found == nullptr || slot.since < found->since)) found = &slot;
  }
  return found != nullptr && Clock::now() - found->since >= time ? found : nullptr;
}

}  // namespace lrufs::origin
