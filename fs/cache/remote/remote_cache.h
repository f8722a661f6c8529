#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "fs/cache/cache.h"
#include "fs/cache/remote/downloads.h"
#include "fs/cache/remote/negative_cache.h"
#include "fs/cache/remote/placeholders.h"
#include "fs/cache/remote/uploads.h"
#include "fs/cache/stats/stats.h"

namespace lrufs::cache {

// Puts the shared tier behind the cache: absent names are looked for there, and finished files go
// there. Like the cache's other parts it runs on the cache's thread, and never waits for the
// network.
class Sharing {
 public:
  // How long the kernel may remember that a name is absent, or only offered. With the age of the
  // tier's listings, it keeps within the 10 s after which an upload must show.
  static constexpr double kKernelMemorySeconds = 2;

  using Found = std::function<void(Node*)>;

  Sharing(Cache& cache, std::unique_ptr<remote::Tier> tier);
  ~Sharing();

  // For a name that is absent here. Gives an offered file, a directory that it has made, or null.
  void lookup(Place place, Found found);
  // Removes a name that is only offered. False if this is none.
  bool remove(Place place);
  // An offered file that has to be here before this rename, if there is one.
  [[nodiscard]] const Node* needed_for(Place from, Place to, Rename how) const;
  Offers& offers() { return offers_; }

  // Runs the loop until the queued uploads are done, for a bounded time. Then closes the loop, and
  // answers the lookups that still wait.
  void close();

  [[nodiscard]] RemoteStats stats() const;
  // For any thread. Waits a moment for the server's first answer; empty if all is well.
  [[nodiscard]] std::string first_warning() const;

 private:
  struct Lookup {
    NodeRef parent;
    std::string name;
    std::string path;
    Found found;
  };

  void note_removal(const Link& link);
  // None if the bucket is not to be asked.
  [[nodiscard]] std::optional<remote::Sought> sought_at(Place place) const;
  void answer(const Lookup& lookup, const remote::Answer& answer);
  NodeRef node_for(Place place, const remote::Answer& answer);
  void finish_uploads();

  Cache& cache_;
  RemovedNames removed_;
  FailedDownloads failures_;
  Downloads downloads_;
  Offers offers_;
  Uploads uploads_;
  std::list<Lookup> lookups_;           // that wait for the tier
  std::unique_ptr<remote::Tier> tier_;  // last, because its threads use the rest
};

}  // namespace lrufs::cache
