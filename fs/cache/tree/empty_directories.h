#pragma once

#include <boost/intrusive/list.hpp>

#include "fs/cache/tree/directory.h"

namespace lrufs::cache {

// The directories that have a name and hold none, the longest unused first. Those that eviction
// emptied are listed apart, since their number has a bound of its own.
class EmptyDirectories {
 public:
  using Emptiness = Directory::Emptiness;
  using List = boost::intrusive::list<Directory>;

  // Moves the directory to the end of that list, or off both.
  void set(Directory& directory, Emptiness emptiness) {
    if (directory.emptiness != Emptiness::kNone) {
      list(directory.emptiness).erase(List::s_iterator_to(directory));
    }
    directory.emptiness = emptiness;
    if (emptiness != Emptiness::kNone) list(emptiness).push_back(directory);
  }

  List& list(Emptiness emptiness) { return emptiness == Emptiness::kEmpty ? empty_ : emptied_; }

 private:
  List empty_;
  List emptied_;
};

}  // namespace lrufs::cache
