#include "store/open/salvage.h"

#include <absl/container/btree_map.h>
#include <fmt/format.h>

#include <algorithm>

#include "store/open/loader.h"

namespace lrufs::store {
namespace {

class Salvager {
 public:
  explicit Salvager(const Database& database) : database_(database) {}

  Result<Salvage> run() {
    if (auto settings = checked(load_settings(database_))) {
      found_.settings = std::move(*settings);
    } else {
      found_.problems.emplace_back(
          "the remembered limits and rules are lost: give them again at the next mount");
    }
    if (const auto state = checked(load_state(database_))) {
      found_.state = *state;
    } else {
      found_.problems.push_back(state.error().message);
      found_.state.next_inode = static_cast<std::uint64_t>(database_.last_inode_in_tables()) + 1;
    }
    end_ = found_.state.next_inode;
    while (!failure_ && next_ < end_ && !scan_rest()) look_up_some();
    if (failure_) return fail(*failure_);
    return std::move(found_);
  }

 private:
  // Remembers an error that is not damage.
  template <typename T>
  Result<T> checked(Result<T> outcome) {
    if (!outcome && outcome.error().code != kCorrupt) failure_ = outcome.error();
    return outcome;
  }

  // False if it met damage, with `next_` at the first file that it did not see whole.
  bool scan_rest() {
    const auto scanned = database_.scan({InodeNumber{next_}}, std::nullopt,
                                        [&](const Key& key, std::string_view value) -> Result<> {
                                          next_ = static_cast<std::uint64_t>(key.inode);
                                          take(key, value);
                                          return {};
                                        });
    if (checked(scanned)) return true;
    if (last_error_ != scanned.error().message) {
      last_error_ = scanned.error().message;
      found_.problems.push_back("some metadata is unreadable: " + last_error_);
    }
    found_.records_lost = true;
    if (is_current(InodeNumber{next_})) found_.files.pop_back();
    last_found_ = std::max(last_found_, found_.files.empty() ? 0 : number_of_current());
    return false;
  }

  // A scan fails on damage that lies anywhere ahead in any table; a lookup only on its own.
  void look_up_some() {
    constexpr int kLookups = 256;
    // Numbers are sparse in an old store, so the steps grow while nothing is found.
    constexpr std::uint64_t kMissesPerStep = 65536;
    for (int i = 0; i < kLookups && next_ < end_; ++i) {
      if (look_up(InodeNumber{next_})) last_found_ = next_;
      next_ += std::min(end_ - next_, 1 + (next_ - last_found_) / kMissesPerStep);
    }
  }

  bool look_up(InodeNumber inode) {
    constexpr std::uint64_t kMostPages = 1 << 20;
    std::string value;
    if (!checked(database_.get({inode}, value)).value_or(false)) return false;
    take({inode}, value);
    if (!is_current(inode)) return false;

    const std::uint64_t size = record_.attributes.size;
    const std::uint64_t pages =
        size > kBlockSize ? (size - 1) / kBlockSize / kBlocksPerPage + 1 : 0;
    bool whole = pages <= kMostPages;
    const auto take_page = [&](std::uint64_t page) {
      const auto present = checked(database_.get({inode, page}, value));
      if (present == true) take({inode, page}, value);
      return present.has_value();
    };
    for (std::uint64_t page = 0; whole && page < pages; ++page) whole = take_page(page);
    if (record_.has_attachment && !take_page(kAttachmentPage)) whole = false;
    if (!whole) found_.files.back().damaged = true;
    return true;
  }

  void take(const Key& key, std::string_view bytes) {
    if (static_cast<std::uint64_t>(key.inode) >= end_) {
      found_.problems.emplace_back("a key names an inode that was never made");
    } else if (key.is_record()) {
      take_record(key.inode, bytes);
    } else if (key.is_attachment()) {
      if (is_current(key.inode)) found_.files.back().attachment = bytes;
    } else if (const auto page = decode_page(bytes); !page) {
      report_malformed("the extents", key.inode);
      if (is_current(key.inode)) found_.files.back().damaged = true;
    } else if (is_current(key.inode)) {  // or else the file was unlinked, and waits to be freed
      for (std::uint64_t slot = 0; slot < kBlocksPerPage; ++slot) {
        add_block(*key.page * kBlocksPerPage + slot, (*page)[slot]);
      }
    }
  }

  void take_record(InodeNumber inode, std::string_view bytes) {
    const auto value = decode_record_value(bytes);
    if (!value || !decode_record(value->record, record_)) {
      found_.records_lost = true;
      return report_malformed("the record", inode);
    }
    found_.files.push_back({inode, std::string(value->record)});
    add_block(0, value->first_block);
  }

  void add_block(std::uint64_t index, Extent extent) {
    if (!extent.is_hole()) found_.files.back().blocks.push_back({index, extent});
  }

  void report_malformed(std::string_view what, InodeNumber inode) {
    found_.problems.push_back(
        fmt::format("cannot decode {} of inode {}", what, static_cast<std::uint64_t>(inode)));
  }

  [[nodiscard]] bool is_current(InodeNumber inode) const {
    return !found_.files.empty() && found_.files.back().inode == inode;
  }

  [[nodiscard]] std::uint64_t number_of_current() const {
    return static_cast<std::uint64_t>(found_.files.back().inode);
  }

  const Database& database_;
  Salvage found_;
  std::uint64_t next_ = static_cast<std::uint64_t>(kRootInode);
  std::uint64_t end_ = 0;
  std::uint64_t last_found_ = 0;
  std::string last_error_;
  std::optional<Error> failure_;
  InodeRecord record_;
};

void add_file(SalvagedFile& file, Database::Batch& batch, State& state) {
  InodeRecord record;
  if ((file.damaged || file.cut_short) && decode_record(file.record, record)) {
    record.unfinished = true;
    record.damaged |= file.damaged;
    record.has_attachment &= !file.attachment.empty();
    encode_record(record, file.record);
    file.blocks.clear();
  }
  Extent first_block;
  absl::btree_map<std::uint64_t, Page> pages;
  for (const auto& [index, extent] : file.blocks) {
    (index == 0 ? first_block : pages[index / kBlocksPerPage][index % kBlocksPerPage]) = extent;
    state.next_sequence = std::max(state.next_sequence, extent.sequence + 1);
  }
  std::string value;
  encode_record_value({first_block, file.record}, value);
  batch.put({file.inode}, value);
  if (!file.attachment.empty()) batch.put({file.inode, kAttachmentPage}, file.attachment);
  for (const auto& [number, page] : pages) batch.put({file.inode, number}, encode_page(page));
}

}  // namespace

Result<Salvage> salvage_metadata(const Database& database) {
  return Salvager(database).run();
}

Result<> write_salvage(Database& database, Salvage salvage) {
  if (auto reset = database.reset_metadata(); !reset) return reset;
  Database::Batch batch(database);
  for (SalvagedFile& file : salvage.files) add_file(file, batch, salvage.state);
  if (salvage.records_lost) salvage.settings[kRecordsLostSetting] = "yes";
  batch.put(kSettingsKey, encode_settings(salvage.settings));
  salvage.state.flushed_below = salvage.state.next_sequence;
  batch.put(kStateKey, encode_state(salvage.state));
  return database.write(batch, Database::Logging::kLogged).and_then([&] {
    return database.flush(Family::kMetadata, Database::Flush::kAwait);
  });
}

}  // namespace lrufs::store
