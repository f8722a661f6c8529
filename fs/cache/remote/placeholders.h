#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "fs/cache/remote/downloads.h"
#include "fs/cache/remote/negative_cache.h"

namespace lrufs::cache {

// Files that a lookup found in the bucket, from then until they are downloaded or forgotten.
//
//   lookup --> offered --+-- downloaded and verified, or overwritten --> an ordinary file
//                        +-- anything else ----------------------------> withdrawn
//
// An offered node is marked `remote`. Only the kernel knows its name: it has no link, entry or
// record. A withdrawn one is like an evicted file, so opening it makes the kernel look again.
class Offers {
 public:
  struct Parts {
    Loop& loop;
    Kernel& kernel;
    store::Store& store;
    Tree& tree;
    Ledger& ledger;
    Grouper& grouper;
    Evictor& evictor;
    Names& names;
    Downloads& downloads;
    FailedDownloads& failures;
  };

  enum class Need {
    kValue,
    // The kernel holds directories locked, so a long download gets EXDEV, on which tools copy.
    kValueSoon,
    // The kernel holds the file locked, and so whoever removes it holds its directory. A long
    // download goes on without the caller, who then finds the node still `remote`.
    kValueIfSoon,
    kName,  // the file is about to be emptied
  };

  explicit Offers(const Parts& parts);

  // Null if the file would not fit, or is known to be damaged. Call `review` once the kernel has
  // been told.
  NodeRef offer(Place place, const remote::FileInfo& file);
  // Null if nothing is offered there.
  [[nodiscard]] Node* at(Place place) const;
  // Gives whether there was an offer.
  bool withdraw(Place place);
  // Drops the offer if the kernel does not know its node.
  void review(const Node& node);

  // Calls `done` once the node is `remote` no more, or earlier if the caller must stop waiting.
  void take_up(const Node& node, Need need, const Caller& caller, Done done);
  // Fails all who wait, and frees what has arrived. No write may be waiting for the store.
  void cancel_downloads();

  // The number that were downloaded and kept.
  [[nodiscard]] std::uint64_t hits() const { return hits_; }

 private:
  struct Waiter {
    Need need = Need::kValue;
    pid_t thread = 0;
    Done done;
    Loop::Clock::time_point since = Loop::Clock::now();
  };

  struct Offer {
    [[nodiscard]] Place place() const { return {*parent, name}; }
    [[nodiscard]] bool is_overwritten() const {
      return !waiters.empty() && waiters.front().need == Need::kName;
    }

    NodeRef node;
    NodeRef parent;
    std::string name;
    std::string path;  // in the bucket; the parent may have been renamed since
    std::size_t version = 0;
    bool withdrawn = false;       // but its download has yet to end
    std::vector<Waiter> waiters;  // first come those who need only the name
  };

  [[nodiscard]] Offer* find(Place place) const;
  [[nodiscard]] bool fits(Place place, std::uint64_t size) const;
  [[nodiscard]] bool stands(const Offer& offer) const;
  [[nodiscard]] bool is_downloading(const Offer& offer) const;

  void download(Offer& offer);
  void check_downloads();

  // Each of these ends the offer.
  void decide(Offer& offer, const Result<>& download);
  void adopt(Offer& offer);
  void discard(Offer& offer);
  void conclude(Offer& offer);

  static void turn_readers_away(Offer& offer);
  void unlist(Offer& offer);

  Parts parts_;
  std::map<InodeNumber, Offer> offers_;  // each stays where it is until it ends
  absl::flat_hash_map<std::pair<const Node*, std::string_view>, Offer*> by_place_;
  Loop::Timer check_timer_;  // set while there are downloads
  std::uint64_t hits_ = 0;
};

}  // namespace lrufs::cache
