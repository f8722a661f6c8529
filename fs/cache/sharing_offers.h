#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "fs/cache/files.h"
#include "fs/cache/loop.h"
#include "store/remote/tier.h"

namespace lrufs::cache {

// Files that a lookup found in the bucket, from then until they are downloaded or forgotten.
//
//   lookup --> offered --+-- downloaded and verified, or overwritten --> an ordinary file
//                        +-- anything else ----------------------------> withdrawn
//
// An offered node is marked `remote`. Only the kernel knows its name: it has no link, entry or
// record. A withdrawn one is like an evicted file, so opening it makes the kernel look again.
//
// A download fills a nameless twin with the same number. So the limits and the store treat its
// bytes as they do any writer's, a crash leaves nothing, and nobody can read them before the
// verdict.
class Offers {
 public:
  struct Parts {
    remote::Tier& tier;
    Loop& loop;
    Kernel& kernel;
    store::Store& store;
    Tree& tree;
    Ledger& ledger;
    Grouper& grouper;
    Evictor& evictor;
    Names& names;
    Contents& contents;
    Files& files;
  };

  enum class Need {
    kValue,
    // The kernel holds directories locked, so a long download gets EXDEV, on which tools copy.
    kValueSoon,
    kName,  // the file is about to be truncated
  };

  explicit Offers(const Parts& parts);

  // Null if the file would not fit, or its download has just failed. Call `review` once the kernel
  // has been told.
  NodeRef offer(Place place, const remote::FileInfo& file);
  [[nodiscard]] Node* at(Place place) const;
  [[nodiscard]] bool is_downloading(const Node& node) const;
  // Gives whether there was an offer.
  bool withdraw(Place place);
  // Drops the offer if the kernel does not know its node.
  void review(const Node& node);

  // Calls `done` once the node is `remote` no more, or with an error if the caller must stop
  // waiting.
  void take_up(const Node& node, Need need, const Caller& caller, Done done);
  // Fails all who wait, and frees what has arrived. No write may be waiting for the store.
  void cancel_downloads();

  [[nodiscard]] std::uint64_t downloads() const { return downloads_; }

 private:
  struct Waiter {
    pid_t thread = 0;
    Done done;
    Loop::Clock::time_point deadline = Loop::Clock::time_point::max();
  };

  struct Offer {
    [[nodiscard]] Place place() const { return {*parent, name}; }

    NodeRef node;
    NodeRef parent;
    std::string name;
    std::string path;  // in the bucket; the parent may have been renamed since
    std::size_t version = 0;
    Handle* twin = nullptr;  // during the download
    bool withdrawn = false;  // but its download has yet to stop
    std::vector<Waiter> waiters;
  };

  [[nodiscard]] Offer* find(Place place) const;
  [[nodiscard]] bool fits(Place place, std::uint64_t size) const;
  [[nodiscard]] bool stands(const Offer& offer) const;
  void download(Offer& offer);
  void start_downloads();
  void note_failure(const Offer& offer, int code);
  void write_piece(Offer& offer, std::string_view bytes, const Done& done);
  void end_download(Offer& offer, const Result<>& outcome);
  void close_twin(Offer& offer);
  void forgive_failures();
  void adopt(Offer& offer);
  void discard(Offer& offer);
  void conclude(Offer& offer);
  void unlist(Offer& offer);
  void release_waiters();

  Parts parts_;
  std::map<InodeNumber, Offer> offers_;  // each stays where it is while its download runs
  absl::flat_hash_map<std::pair<const Node*, std::string_view>, Offer*> by_place_;
  absl::flat_hash_set<Offer*> downloading_;
  std::deque<Offer*> in_line_;         // those of them that have not started
  std::uint64_t bytes_under_way_ = 0;  // the full sizes of those that have
  // Versions found damaged. A tool must go on seeing no file, or it would not make the value again.
  absl::flat_hash_map<std::string, std::size_t> damaged_;
  // Paths that failed lately, so that the kernel's second look is a miss and not a second download.
  absl::flat_hash_map<std::string, Loop::Clock::time_point> failed_;
  Loop::Timer forgive_timer_;
  Loop::Timer waiter_timer_;
  std::uint64_t downloads_ = 0;
};

}  // namespace lrufs::cache
