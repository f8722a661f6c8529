#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <functional>
#include <list>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "fs/cache/parts.h"
#include "store/remote/tier.h"

namespace lrufs::cache {

// Brings values from the tier into the store, a bounded number at a time.
//
// A download fills an unlinked staging file that has its node's number. So the limits and the store
// treat its bytes as they do any writer's, a crash leaves nothing, and nobody can read them before
// the verdict.
class Downloads {
 public:
  using Ended = std::function<void(const Result<remote::FileInfo>&)>;

  // The rest of the tier's downloads are left to callers who wait.
  static constexpr std::size_t kMostInBackground = remote::kMostDownloads * 3 / 4;

  Downloads(Parts& parts, remote::Tier& tier);

  // Calls `ended` later, without an error if the node then has its verified value. Beside the
  // tier's errors there is ETIMEDOUT if an awaited one could not start in time. A node gets one
  // download at a time.
  void add(Node& node, std::string path, remote::Urgency urgency, Ended ended);
  [[nodiscard]] bool has(const Node& node) const { return downloads_.contains(node.number); }
  [[nodiscard]] std::uint64_t bytes_received(const Node& node) const;
  [[nodiscard]] std::uint64_t pieces_received() const { return pieces_received_; }  // of all
  // The nodes that have a download, queued or under way.
  [[nodiscard]] std::vector<InodeNumber> numbers() const;
  // Ends it at once with ECANCELED, whatever the server does.
  void cancel(const Node& node);
  void cancel_all();

 private:
  struct Download {
    NodeRef node;
    std::string path;
    remote::Urgency urgency = remote::Urgency::kAwaited;
    Ended ended;
    EventLoop::Clock::time_point begin_by;
    Handle* staging = nullptr;  // once it has started
  };

  void start_those_with_room();
  [[nodiscard]] bool has_room_for(const Download& download) const;
  void start(Download& download);
  void end_those_out_of_time();
  void write_piece(InodeNumber number, std::string_view bytes, const Done& done);
  void end(InodeNumber number, Result<remote::FileInfo> outcome);
  void close_staging(const Download& download, Result<remote::FileInfo>& outcome);

  Parts& parts_;
  remote::Tier& tier_;
  absl::flat_hash_map<InodeNumber, Download> downloads_;
  std::list<InodeNumber> queue_;  // those that have not started, the oldest first
  EventLoop::Timer queue_timer_;
  std::uint64_t pieces_received_ = 0;
  // The sizes that the tier is working on. One that was cancelled stays until the tier notices.
  std::multiset<std::uint64_t> under_way_;
};

}  // namespace lrufs::cache
