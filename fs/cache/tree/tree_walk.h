#pragma once

#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "fs/cache/tree/tree.h"

namespace lrufs::cache {

// Goes through the names beneath a directory, depth first and one step at a time. The tree may
// change between steps. It refers to no node, so any thread may destroy it.
template <typename Note = std::monostate>
class TreeWalk {
 public:
  [[nodiscard]] bool is_done() const { return frames_.empty(); }

  // The names in this directory come next, each with the note.
  void enter(const Node& directory, Note note = {}) {
    frames_.push_back({directory.number, 0, std::move(note)});
  }

  // Calls `visit(link, note)` for the next name, or `leave(directory, note)` after the last one
  // of a directory. Only `enter` descends.
  template <typename Visit, typename Leave>
  void step(const Tree& tree, Visit visit, Leave leave) {
    const Frame frame = frames_.back();
    Node* directory = tree.find(frame.directory);
    Link* link = directory != nullptr ? directory->directory().child_after(frame.cookie) : nullptr;
    if (link != nullptr) {
      frames_.back().cookie = link->cookie();
      return visit(*link, frame.note);
    }
    frames_.pop_back();
    if (directory != nullptr) leave(*directory, frame.note);
  }

 private:
  struct Frame {
    InodeNumber directory{};
    std::uint64_t cookie = 0;
    Note note;
  };

  std::vector<Frame> frames_;
};

}  // namespace lrufs::cache
