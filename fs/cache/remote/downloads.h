#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <list>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "fs/cache/file/file_ops.h"
#include "fs/util/event_loop.h"
#include "store/remote/tier.h"

namespace lrufs::cache {

// Brings values from the tier into the store, a bounded number at a time.
//
// A download fills a nameless twin that has its node's number. So the limits and the store treat
// its bytes as they do any writer's, a crash leaves nothing, and nobody can read them before the
// verdict.
class Downloads {
 public:
  struct Parts {
    remote::Tier& tier;
    Loop& loop;
    store::Store& store;
    Ledger& ledger;
    Contents& contents;
    Files& files;
  };

  explicit Downloads(const Parts& parts);

  // Calls `ended` later, without an error if the node then has its verified value. Beside the
  // tier's errors there is ETIMEDOUT if its turn did not come in time. A node gets one download.
  void add(Node& node, std::string path, Done ended);
  [[nodiscard]] bool has(const Node& node) const { return downloads_.contains(node.number); }
  // The nodes that have a download, in line or under way.
  [[nodiscard]] std::vector<InodeNumber> numbers() const;
  // Ends it with ECANCELED, whatever the server does: at once, unless the store is behind.
  void call_off(const Node& node);
  // Ends them all at once. No write may be waiting for the store.
  void cancel_all();

 private:
  struct Download {
    NodeRef node;
    std::string path;
    Done ended;
    Loop::Clock::time_point begin_by;
    Handle* twin = nullptr;  // once it has its turn
    bool called_off = false;
  };

  void start_those_with_room();
  [[nodiscard]] bool has_room_for(std::uint64_t size) const;
  void start(Download& download);
  void end_those_out_of_time();
  void write_piece(InodeNumber number, std::string_view bytes, const Done& done);
  void end(InodeNumber number, Result<> outcome);
  Result<> close_twin(const Download& download, Result<> outcome);

  Parts parts_;
  absl::flat_hash_map<InodeNumber, Download> downloads_;
  std::list<InodeNumber> line_;  // those without a twin, the oldest first
  Loop::Timer line_timer_;
  // The sizes that the tier is working on. One that was called off stays until the tier notices.
  std::multiset<std::uint64_t> under_way_;
};

}  // namespace lrufs::cache
