#include "store/store.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <limits>
#include <thread>

#include "store/disk/backpressure.h"
#include "store/disk/disk_space.h"
#include "store/disk/folder.h"
#include "store/disk/space_budget.h"
#include "store/disk/watchdog.h"
#include "store/gc/cleaner.h"
#include "store/gc/live_chunks.h"
#include "store/gc/tidying.h"
#include "store/open/loader.h"
#include "store/open/owner_map.h"
#include "store/read/extent_index.h"
#include "store/read/readers.h"
#include "store/rocks/database.h"
#include "store/rocks/retrying_file_system.h"
#include "store/util/heap_trimmer.h"
#include "store/util/wakeup.h"
#include "store/write/commit_queue.h"
#include "store/write/log_writer.h"
#include "store/write/transaction.h"

namespace lrufs::store {
namespace {

// Inode numbers are set aside on the disk before they are given out, so that no crash can lead to
// one being given again. Half of this is more than the queue can hold.
constexpr std::uint64_t kInodesReserved = 1 << 20;

Cleaner::Written summarize(const Transaction& transaction) {
  const auto erased = std::ranges::count_if(transaction.files(), [](const auto& file) {
    return file.second.record_change == FileChange::Record::kErased;
  });
  return {transaction.new_inodes, erased, transaction.evicted};
}

// Joins the parts. A change goes from the open transaction through the commit queue and the log
// writer into the database; the readers look in all of them; the cleaner follows behind.
class ChunkLog final : public Store {
 public:
  ChunkLog(std::optional<Folder> folder, const Options& options, Events events)
      : folder_(std::move(folder)),
        events_(std::move(events)),
        codec_(options.compress ? Codec::kLz4 : Codec::kPlain),
        backpressure_(events_.room_changed),
        watchdog_(backpressure_),
        disk_(folder_ ? &*folder_ : nullptr, options.min_free, backpressure_, watchdog_),
        budget_(disk_.capacity(), options.halves_buffers),
        owners_(options.mounter) {}

  ~ChunkLog() override { std::ignore = close(Tidying::kNone); }

  Result<> open_database(const Options& options) {
    if (folder_ && disk_.min_free() >= disk_.capacity()) {
      return fail(
          EINVAL,
          fmt::format(
              "--min-free leaves nothing of the store's disk, which has {} MiB: give a smaller one",
              disk_.capacity() / kMiB));
    }
    Database::Setup setup{.tables_changed = [this] { wakeup_.notify(); }};
    if (folder_) {
      setup.path = folder_->database_path();
      setup.files = make_retrying_file_system(disk_);
      if (options.wrap_files) setup.files = options.wrap_files(setup.files);
    }
    needs_new_format_ = folder_ && folder_->found() == Folder::Found::kOlderStore;
    if (folder_ && options.has_origin && !folder_->has_origin()) {
      folder_->set_has_origin(true);
      needs_new_format_ = folder_->found() != Folder::Found::kNothing;
    }
    const bool is_new = !folder_ || folder_->found() == Folder::Found::kNothing;
    return (is_new ? create(setup) : reopen(setup)).map([&] {
      commits_ = state_.last_commit + 1;
      extent_index_.emplace(*database_);
      readers_.emplace(*database_, *extent_index_);
      measure();
    });
  }

  Result<> close(Tidying tidying) override {
    Result<> outcome;
    if (queue_) {
      open_->next_inode = state_.next_inode;
      commit();
      disk_.stop_retrying();
      cleaner_->stop();
      outcome = queue_->close();
      if (outcome && started_ && folder_ && tidying != Tidying::kNone) {
        outcome = tidy(*database_, live_chunks_, tidying, cleaner_->has_erased_many());
      }
    }
    queue_.reset();
    readers_.reset();
    cleaner_.reset();
    writer_.reset();
    database_.reset();
    if (std::exchange(started_, false) && folder_) {
      if (tidying != Tidying::kNone) disk_.hide_reserve();
      if (tidying == Tidying::kFull) folder_->remove_local_files();
    }
    if (folder_) folder_->unlock();
    return outcome;
  }

  Result<> load(const std::function<void(InodeRecord&)>& visit) override {
    owners_.recall(settings_);
    const auto records = load_files(*database_, state_, *extent_index_, live_chunks_, *open_,
                                    [&](InodeRecord& record) {
                                      owners_.show(record);
                                      visit(record);
                                    });
    if (!records) return fail(explain(records.error()));

    writer_.emplace(*database_, *extent_index_, live_chunks_, budget_, disk_, backpressure_,
                    folder_ ? SyncMarker(folder_->sync_marker_path()) : SyncMarker(), state_,
                    codec_, events_.damaged);
    cleaner_.emplace(*database_, live_chunks_, disk_, budget_, backpressure_, wakeup_,
                     Cleaner::Hooks{events_.short_of_disk,
                                    [this](SequenceRange range) { queue_->relocate(range); },
                                    [this] {
                                      measure();
                                      trim_heap();
                                    }},
                     *records);
    queue_.emplace(*writer_, *readers_, backpressure_, watchdog_,
                   [this](const Transaction& written) {
                     if (written.next_inode) inodes_reserved_ = *written.next_inode;
                     cleaner_->record(summarize(written));
                     trim_heap();
                   });
    return {};
  }

  void start() override {
    const Result<> ready = update_folder();
    disk_.start_retrying([this] { queue_->fail_syncs(); });
    reserve_inodes();
    commit();
    queue_->start(ready);
    if (ready) cleaner_->start();
    started_ = true;
    while (look_for_room(Change::kMetadata) == Room::kWait) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }

  [[nodiscard]] const Settings& settings() const override { return settings_; }

  void save_settings(Settings settings) override {
    settings_ = std::move(settings);
    owners_.remember(settings_);
    open_->settings = encode_settings(settings_);
  }

  void set_size_limit(std::optional<std::uint64_t> bytes) override {
    budget_.set_limit(bytes);
    // An empty transaction has the log writer and the cleaner look at their new budgets.
    if (queue_) queue_->push(std::make_unique<Transaction>());
  }

  InodeNumber new_inode() override {
    ++open_->new_inodes;
    if (state_.next_inode + kInodesReserved / 2 >= inodes_requested_) reserve_inodes();
    return InodeNumber{state_.next_inode++};
  }

  void put(const InodeRecord& record) override {
    const std::optional<InodeRecord> changed = owners_.to_store(record);
    open_->put(changed ? *changed : record);
  }

  void erase(InodeNumber inode) override { open_->erase(inode); }

  void put_attachment(InodeNumber inode, std::string_view bytes) override {
    open_->put_attachment(inode, bytes);
  }

  void read_attachment(InodeNumber inode, AttachmentDone done) override {
    std::optional<std::string> latest;
    visit_changes(inode, [&](const FileChange& change) {
      if (change.attachment) latest = *change.attachment;
    });
    if (latest) return done(*latest);
    readers_->start({inode, commits_, AttachmentRead{std::move(done)}});
  }

  void begin(InodeNumber inode) override {
    unfinished_.insert(inode);
    open_->truncate(inode, 0);  // so that no write has to look for what was there before
  }

  void finish(InodeNumber inode) override { unfinished_.erase(inode); }

  void write(InodeNumber inode, std::uint64_t offset, std::string_view bytes) override {
    using enum Transaction::Stage;
    open_->write(inode, offset, bytes, unfinished_.contains(inode) ? kUnfinished : kFinished);
  }

  void note_cached(InodeNumber inode, std::uint64_t offset, std::size_t length) override {
    if (unfinished_.contains(inode)) open_->note_cached(offset, length);
  }

  void punch(InodeNumber inode, std::uint64_t offset, std::uint64_t length) override {
    const std::uint64_t longest = std::numeric_limits<std::uint64_t>::max() - offset;
    open_->zero(inode, offset, offset + std::min(length, longest));
  }

  void truncate(InodeNumber inode, std::uint64_t size) override { open_->truncate(inode, size); }

  void discard(InodeNumber inode) override {
    unfinished_.erase(inode);
    open_->truncate(inode, 0);
  }

  void read(InodeNumber inode, std::uint64_t offset, std::size_t length, ReadDone done) override {
    readers_->start({inode, commits_, contents_read(inode, offset, length, std::move(done))});
  }

  bool read_from_memory(InodeNumber inode, std::uint64_t offset, std::size_t length,
                        const std::function<void(std::string_view)>& use) override {
    const auto done = [&](const Result<Pieces>& pieces) {
      pieces->size() == 1 ? use(pieces->front()) : use(joined(*pieces));
    };
    return readers_->answer_from_memory(inode, contents_read(inode, offset, length, done));
  }

  void seek(InodeNumber inode, std::uint64_t offset, std::uint64_t size, Seek what,
            SeekDone done) override {
    if (offset >= size) return done(size);
    HoleMap holes({offset / kBlockSize, blocks_up_to(size)});
    visit_changes(inode, [&](const FileChange& change) { change.overlay(holes); });
    readers_->start(
        {inode, commits_, SeekRead{offset, size, what, std::move(holes), std::move(done)}});
  }

  [[nodiscard]] bool wants_commit() const override {
    return open_->size_estimate() >= budget_.transaction();
  }

  void commit() override {
    if (!queue_ || open_->is_empty()) return;
    open_->number = commits_++;
    queue_->push(std::exchange(open_, std::make_unique<Transaction>()));
  }

  [[nodiscard]] std::uint64_t commit_number() const override { return commits_; }

  void sync(SyncDone done) override {
    open_->will_be_synced = !open_->is_empty();
    commit();
    queue_->sync(std::move(done));
  }

  [[nodiscard]] Room room(Change change) override {
    if (look_for_room(change) == Room::kReady) return Room::kReady;
    backpressure_.await();
    return look_for_room(change);
  }

  [[nodiscard]] std::optional<std::string> fault() override {
    if (const auto failure = queue_ ? queue_->failure() : std::nullopt) {
      return failure->message +
             "; nothing is saved until the cause is mended and the cache is mounted again";
    }
    if (backpressure_.is_set(Backpressure::kDiskFull)) {
      return "cannot write to the store, as its disk is full: free some space there";
    }
    if (!backpressure_.is_set(Backpressure::kHung)) return std::nullopt;
    if (const int code = disk_.transient_error(); code != 0) {
      return fmt::format(
          "cannot write to the store: {}; check the daemon's limits and the store's permissions, "
          "and it goes on by itself",
          std::generic_category().message(code));
    }
    return "the store's disk hangs, and no write has ended for over 5 s: check that disk, and the "
           "cache goes on by itself";
  }

  void evicted(std::uint64_t bytes) override {
    // It follows the discards through the queue, and leaves the open transaction open.
    auto answer = std::make_unique<Transaction>();
    answer->evicted = bytes;
    queue_->push(std::move(answer));
  }

  [[nodiscard]] DiskUse disk_use() override { return {size_, disk_.capacity(), disk_.available()}; }

 private:
  ContentsRead contents_read(InodeNumber inode, std::uint64_t offset, std::size_t length,
                             ReadDone done) {
    ContentsRead read{offset, length, {}, std::move(done)};
    if (length > 0) read.changes.resize((offset % kBlockSize + length - 1) / kBlockSize + 1);
    visit_changes(inode, [&](const FileChange& change) {
      change.overlay(offset / kBlockSize, read.changes);
    });
    return read;
  }

  Result<> create(Database::Setup setup) {
    if (folder_) {
      if (auto begun = folder_->begin_format(); !begun) return begun;
    }
    setup.mode = Database::Mode::kCreate;
    const auto made = Database::open(setup).and_then([&](std::unique_ptr<Database> database) {
      database_ = std::move(database);
      Database::Batch batch(*database_);
      batch.put(kStateKey, encode_state(state_));
      return database_->write(batch, Database::Logging::kLogged).and_then([&] {
        return database_->sync_log();
      });
    });
    if (!made) return fail(made.error().code, "cannot make the store: " + made.error().message);
    return folder_ ? folder_->finish_format() : Result<>{};
  }

  Result<> reopen(const Database::Setup& setup) {
    if (folder_->found() == Folder::Found::kGarbledFormat) {
      return fail(folder_->damaged("its format file is garbled or missing"));
    }
    // Opening for writing deletes the files that a damaged manifest leaves out, so look first.
    return Database::open({setup.path, Database::Mode::kRead})
        .and_then([](const auto& database) { return load_state(*database); })
        .and_then([&](const State& state) {
          return verify_not_rolled_back(state, folder_->sync_marker_path());
        })
        .and_then([&] { return Database::open(setup); })
        .and_then([&](std::unique_ptr<Database> database) {
          database_ = std::move(database);
          return load_state(*database_);
        })
        .and_then([&](const State& state) {
          state_ = state;
          return load_settings(*database_);
        })
        .map([&](Settings settings) { settings_ = std::move(settings); })
        .map_error([&](const Error& error) { return explain(error); });
  }

  [[nodiscard]] Error explain(const Error& error) const {
    if (folder_ && error.code == kCorrupt) return folder_->damaged(error.message);
    if (error.code == ENOSPC) {
      return {ENOSPC, "cannot open the store, as its disk is full: free 32 MiB there"};
    }
    const char* fix = error.code == EACCES ? "; its files must be yours to read and write" : "";
    return {error.code, "cannot open the store: " + error.message + fix};
  }

  // The format comes first, since an older release would misread the first transaction.
  Result<> update_folder() {
    Result<> outcome;
    if (!folder_) return outcome;
    if (needs_new_format_) {
      disk_.retry(DiskSpace::Need::kLog, [&] {
        outcome = folder_->write_format();
        return outcome ? 0 : outcome.error().code;
      });
    }
    folder_->make_private();
    folder_->tag_as_cache();
    return outcome;
  }

  // Visits the changes to a file that the database may not have yet, oldest first.
  void visit_changes(InodeNumber inode, absl::FunctionRef<void(const FileChange&)> visit) const {
    queue_->visit_changes(inode, visit);
    if (const FileChange* change = open_->change_of(inode)) visit(*change);
  }

  [[nodiscard]] Room look_for_room(Change change) const {
    const bool queue_full =
        queue_ && queue_->size_estimate() + open_->size_estimate() >= budget_.queue(change);
    const bool out_of_inodes = started_ && state_.next_inode >= inodes_reserved_;
    return backpressure_.room(change, queue_full || out_of_inodes);
  }

  void reserve_inodes() {
    open_->next_inode = inodes_requested_ = state_.next_inode + kInodesReserved;
  }

  void measure() { size_ = folder_ ? folder_->size_on_disk() : database_->size_in_memory(); }

  void trim_heap() {
    constexpr std::uint64_t kUsualForInode = 280;
    heap_.trim_if_due(cleaner_->records() * kUsualForInode + (folder_ ? 0 : size_.load()));
  }

  std::optional<Folder> folder_;
  bool needs_new_format_ = false;
  const Events events_;
  const Codec codec_;
  Backpressure backpressure_;
  Watchdog watchdog_;
  DiskSpace disk_;
  SpaceBudget budget_;
  Wakeup wakeup_;
  LiveChunks live_chunks_;
  HeapTrimmer heap_;
  std::atomic<std::uint64_t> size_ = 0;
  std::atomic<std::uint64_t> inodes_reserved_ = 0;  // the disk knows of the numbers below this

  // From `open` on.
  std::unique_ptr<Database> database_;
  std::optional<ExtentIndex> extent_index_;
  std::optional<Readers> readers_;
  // From `load` on.
  std::optional<LogWriter> writer_;
  std::optional<Cleaner> cleaner_;
  std::optional<CommitQueue> queue_;

  // The caller's own.
  State state_;
  Settings settings_;
  OwnerMap owners_;
  std::unique_ptr<Transaction> open_ = std::make_unique<Transaction>();
  std::uint64_t commits_ = 0;
  std::uint64_t inodes_requested_ = 0;  // as `inodes_reserved_` will be
  bool started_ = false;
  absl::flat_hash_set<InodeNumber> unfinished_;
};

}  // namespace

Result<std::unique_ptr<Store>> Store::open(const Options& options, Events events) {
  std::optional<Folder> folder;
  if (options.folder) {
    auto locked = Folder::make_and_lock(*options.folder);
    if (!locked) return fail(locked.error());
    folder = std::move(*locked);
  }
  auto store = std::make_unique<ChunkLog>(std::move(folder), options, std::move(events));
  if (auto opened = store->open_database(options); !opened) return fail(opened.error());
  return store;
}

}  // namespace lrufs::store
