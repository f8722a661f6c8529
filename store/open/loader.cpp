#include "store/open/loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "store/disk/sync_marker.h"

namespace lrufs::store {
namespace {

// Gathers each file from its keys, which come together.
class FileLoader {
 public:
  FileLoader(const Database& database, const State& state, ExtentIndex& extent_index,
             LiveChunks& live_chunks, Transaction& repairs,
             const std::function<void(InodeRecord&)>& visit)
      : database_(database),
        state_(state),
        extent_index_(extent_index),
        live_chunks_(live_chunks),
        repairs_(repairs),
        visit_(visit) {}

  Result<> take(const Key& key, std::string_view value) {
    if (key.inode != inode_) {
      end_file();
      inode_ = key.inode;
    }
    if (static_cast<std::uint64_t>(inode_) >= state_.next_inode) return malformed();
    if (key.is_record()) return take_record(value);
    if (!key.is_attachment()) return take_page(value);
    if (!has_record_) repairs_.put_attachment(inode_, {});
    return {};
  }

  // Gives the number of records.
  std::uint64_t finish() {
    end_file();
    publish();
    return records_;
  }

 private:
  static constexpr std::size_t kBatchSize = 4096;

  Result<> take_record(std::string_view bytes) {
    const auto value = decode_record_value(bytes);
    if (!value || !decode_record(value->record, record_)) return malformed();
    has_record_ = true;
    head_.set_first_block(value->first_block);
    return take_extent(value->first_block);
  }

  Result<> take_page(std::string_view bytes) {
    const auto page = decode_page(bytes);
    if (!page) return malformed();
    head_.set_paged(true);
    for (const Extent extent : *page) {
      if (auto taken = take_extent(extent); !taken) return taken;
    }
    return {};
  }

  Result<> take_extent(Extent extent) {
    if (extent == kLostExtent) lost_contents_ = damaged_ = true;
    if (!extent.has_chunk()) return {};
    if (extent.sequence >= state_.next_sequence) return malformed();
    if (extent.sequence >= state_.flushed_below && !lost_contents_) {
      const auto present = database_.has_chunk(extent.sequence);
      if (!present && present.error().code != kCorrupt) return fail(present.error());
      lost_contents_ = present != true;
      damaged_ = !present;
    }
    extents_.push_back(extent);
    if (extents_.size() >= kBatchSize) publish();
    return {};
  }

  void end_file() {
    head_.set_orphan(!has_record_);
    if (!head_.is_empty()) {
      heads_.emplace_back(inode_, head_);
      if (!has_record_ || lost_contents_) repairs_.truncate(inode_, 0);
    }
    if (has_record_) {
      record_.number = inode_;
      if (lost_contents_) {
        record_.unfinished = true;
        record_.damaged |= damaged_;
        repairs_.put(record_);
      }
      ++records_;
      visit_(record_);
    }
    head_ = {};
    has_record_ = false;
    lost_contents_ = false;
    damaged_ = false;
  }

  void publish() {
    live_chunks_.add(extents_);
    extents_.clear();
    extent_index_.publish(heads_);
    heads_.clear();
  }

  [[nodiscard]] Result<> malformed() const {
    return fail(kCorrupt, fmt::format("the metadata of inode {} is malformed",
                                      static_cast<std::uint64_t>(inode_)));
  }

  const Database& database_;
  const State& state_;
  ExtentIndex& extent_index_;
  LiveChunks& live_chunks_;
  Transaction& repairs_;
  const std::function<void(InodeRecord&)>& visit_;

  // The file that is being gathered.
  InodeNumber inode_{};
  InodeRecord record_;
  Head head_;
  bool has_record_ = false;
  bool lost_contents_ = false;
  bool damaged_ = false;  // and not just cut short by a crash

  std::vector<Extent> extents_;
  std::vector<ExtentIndex::HeadChange> heads_;
  std::uint64_t records_ = 0;
};

}  // namespace

Result<State> load_state(const Database& database) {
  std::string bytes;
  const auto present = database.get(kStateKey, bytes);
  if (!present) return fail(present.error());
  auto state = *present ? decode_state(bytes) : std::nullopt;
  if (!state) return fail(kCorrupt, "the store's counters are missing or malformed");
  // A flush can outlive the transactions that it holds chunks of.
  for (const Segment& segment : database.segments()) {
    state->next_sequence = std::max(state->next_sequence, segment.range.last + 1);
  }
  state->next_sequence = LiveChunks::start_of_group_from(state->next_sequence);
  return *state;
}

Result<> verify_not_rolled_back(const State& state, const std::filesystem::path& sync_marker) {
  if (state.transactions >= SyncMarker::read(sync_marker)) return {};
  return fail(kCorrupt, "changes that had been synced are missing");
}

Result<Settings> load_settings(const Database& database) {
  std::string bytes;
  const auto present = database.get(kSettingsKey, bytes);
  if (!present) return fail(present.error());
  auto settings = *present ? decode_settings(bytes) : Settings{};
  if (!settings) return fail(kCorrupt, "the settings are malformed");
  return std::move(*settings);
}

Result<std::uint64_t> load_files(const Database& database, const State& state,
                                 ExtentIndex& extent_index, LiveChunks& live_chunks,
                                 Transaction& repairs,
                                 const std::function<void(InodeRecord&)>& visit) {
  FileLoader loader(database, state, extent_index, live_chunks, repairs, visit);
  const auto take = [&](const Key& key, std::string_view value) { return loader.take(key, value); };
  return database.scan({kRootInode}, std::nullopt, take).map([&] { return loader.finish(); });
}

}  // namespace lrufs::store
