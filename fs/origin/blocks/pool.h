#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "fs/origin/blocks/shelf.h"
#include "fs/origin/source/line.h"

namespace lrufs::origin {

// The blocks that are on their way from the origin to the shelf, in bounded memory.
//
//   queued -> coming -> unsaved -> saving -> gone from here
//                          ^         |
//                          +-- held or spent, which has been read
//
// One that the shelf has no room for is held, until its memory is needed. So no read fails for lack
// of room, and a guess that would evict something does so only once it is read. A saved one stays
// too while a reader is partway through it, since the shelf may lose it before the reader is done.
class Pool {
 public:
  static constexpr std::uint64_t kMostBytes = 24U << 20U;
  // The rest is for readers, who would otherwise push out what they are about to read.
  static constexpr std::uint64_t kMostBytesUnasked = kMostBytes * 3 / 4;

  Pool(Line& line, Shelf& shelf, cache::EventLoop& loop)
      : line_(line), shelf_(shelf), retry_(loop, [this] { advance(); }) {}

  [[nodiscard]] bool has(const Block& block) const { return slots_.contains(key_of(block)); }
  // Whether the shelf has all of it.
  [[nodiscard]] bool is_saved(const Block& block) const;
  // A reader has come to the block. That is a use of it on the shelf, or a reason to save it anew.
  void use(const Block& block);
  // Gives all of the block, in bytes that last until the reply returns. The reader takes `length`.
  void read(const Block& block, std::uint64_t length, Reply<std::string_view> reply);
  // Begins to get a block that is not on the shelf, unless that has to wait: then it gives false.
  // `saved` hears what became of it.
  bool try_to_get(const Block& block, Want want, Reply<> saved = {});
  // Calls `retry` once, when that may be worth it.
  void when_free(std::function<void()> retry);
  [[nodiscard]] bool is_saving() { return oldest(State::kSaving) != nullptr; }

 private:
  using Clock = cache::EventLoop::Clock;
  using Key = std::tuple<std::string, std::uint64_t, std::uint64_t>;
  enum class State { kQueued, kComing, kUnsaved, kSaving, kHeld, kSpent };

  struct Slot {
    Block block;
    Want want;
    Reply<> saved;
    State state = State::kQueued;
    Clock::time_point since;  // when it got that state
    std::shared_ptr<const std::string> bytes;
    std::vector<Reply<std::string_view>> readers;
    std::uint64_t bytes_read = 0;

    [[nodiscard]] bool is_idle() const { return state == State::kHeld || state == State::kSpent; }
    [[nodiscard]] bool is_being_read() const {
      return want.by == Want::By::kReader && bytes_read < block.size();
    }
    void become(State next) { std::tie(state, since) = std::pair(next, Clock::now()); }
  };

  static Key key_of(const Block& block) {
    return {block.file->path, block.file->attributes.version, block.index};
  }
  // Takes each step that is possible now. Call it after any change.
  void advance();
  static void raise(Slot& slot, Want want);
  void download(Slot& slot);
  void save(Slot& slot);
  void fail_slot(const Key& key, const Error& error);
  Slot take(const Key& key);

  bool make_room(const Block& block, Want want);
  // The one that has had the state for longest, if that is at least `time`.
  Slot* oldest(State state, Clock::duration time = {});

  Line& line_;
  Shelf& shelf_;
  std::map<Key, Slot> slots_;
  std::deque<Key> queue_;
  std::uint64_t cost_ = 0;  // of all but the queued
  int coming_ = 0;
  bool is_advancing_ = false;
  std::vector<std::function<void()>> waiting_;
  cache::EventLoop::Timer retry_;
};

}  // namespace lrufs::origin
