#include "store/store.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <limits>

#include "store/gc/cleaner.h"
#include "store/disk/disk_space.h"
#include "store/gc/live_chunks.h"
#include "store/disk/space_budget.h"
#include "store/disk/folder.h"
#include "store/open/loader.h"
#include "store/read/extent_index.h"
#include "store/read/readers.h"
#include "store/rocks/database.h"
#include "store/rocks/retrying_file_system.h"
#include "store/util/wakeup.h"
#include "store/disk/backpressure.h"
#include "store/write/commit_queue.h"
#include "store/write/log_writer.h"
#include "store/write/transaction.h"

namespace lrufs::store {
namespace {

// Joins the parts. A change goes from the open transaction through the commit queue and the log
// writer into the database; the readers look in all of them; the cleaner follows behind.
class ChunkLog final : public Store {
 public:
  ChunkLog(std::optional<Folder> folder, const Options& options, Events events)
      : folder_(std::move(folder)),
        events_(std::move(events)),
        codec_(options.compress ? Codec::kLz4 : Codec::kPlain),
        gate_(events_.room_changed),
        disk_(folder_ ? &*folder_ : nullptr, options.min_free, gate_),
        budget_(disk_.capacity()) {}

  ~ChunkLog() override { std::ignore = close(); }

  Result<> open_database(const Options& options) {
    if (folder_ && disk_.min_free() >= disk_.capacity()) {
      return fail(
          EINVAL,
          fmt::format(
              "--min-free leaves nothing of the store's disk, which has {} MiB: give a smaller one",
              disk_.capacity() / kMiB));
    }
    Database::Setup setup{.tables_changed = [this] { alarm_.ring(); }};
    if (folder_) {
      setup.path = folder_->database_path();
      setup.files = make_patient_files(disk_);
      if (options.wrap_files) setup.files = options.wrap_files(setup.files);
    }
    const bool is_new = !folder_ || folder_->found() == Folder::Found::kNothing;
    return (is_new ? create(setup) : reopen(setup)).map([&] {
      contents_.emplace(*database_);
      readers_.emplace(*database_, *contents_);
      measure();
    });
  }

  Result<> close() override {
    Result<> outcome;
    if (queue_) {
      commit();
      disk_.lose_patience();
      cleaner_->stop();
      outcome = queue_->close();
    }
    queue_.reset();
    readers_.reset();
    cleaner_.reset();
    writer_.reset();
    database_.reset();
    if (folder_) folder_->unlock();
    return outcome;
  }

  Result<> load(const std::function<void(InodeRecord&)>& visit) override {
    const auto records = load_files(*database_, state_, *contents_, ledger_, *open_, visit);
    if (!records) return fail(explain(records.error()));

    writer_.emplace(*database_, *contents_, ledger_, budget_, gate_,
                    folder_ ? Witness(folder_->witness_path()) : Witness(), state_, codec_,
                    events_.damaged);
    cleaner_.emplace(*database_, ledger_, disk_, budget_, gate_, alarm_,
                     Cleaner::Hooks{events_.short_of_disk,
                                    [this](SequenceRange range) { queue_->rescue(range); },
                                    [this] { measure(); }},
                     *records);
    queue_.emplace(*writer_, *readers_, gate_,
                   [this](const Transaction& written) { cleaner_->notice(written); });
    disk_.be_patient([this] { queue_->fail_syncs(); });
    commit();
    cleaner_->start();
    return {};
  }

  [[nodiscard]] const Settings& settings() const override { return settings_; }

  void save_settings(Settings settings) override {
    settings_ = std::move(settings);
    open_->settings = encode_settings(settings_);
  }

  void set_size_limit(std::optional<std::uint64_t> bytes) override {
    budget_.set_limit(bytes);
    // An empty transaction has the log writer and the cleaner look at their new budgets.
    if (queue_) queue_->push(std::make_unique<Transaction>());
  }

  InodeNumber new_inode() override {
    ++open_->new_inodes;
    return InodeNumber{state_.next_inode++};
  }

  void put(const InodeRecord& record) override { open_->put(record); }
  void erase(InodeNumber inode) override { open_->erase(inode); }

  void begin(InodeNumber inode) override {
    unfinished_.insert(inode);
    open_->cut(inode, 0);  // so that no write has to look for what was there before
  }

  void finish(InodeNumber inode) override { unfinished_.erase(inode); }

  void write(InodeNumber inode, std::uint64_t offset, std::string_view bytes) override {
    using enum Transaction::Stage;
    open_->write(inode, offset, bytes, unfinished_.contains(inode) ? kUnfinished : kFinished);
  }

  void punch(InodeNumber inode, std::uint64_t offset, std::uint64_t length) override {
    const std::uint64_t longest = std::numeric_limits<std::uint64_t>::max() - offset;
    open_->zero(inode, offset, offset + std::min(length, longest));
  }

  void truncate(InodeNumber inode, std::uint64_t size) override { open_->cut(inode, size); }

  void discard(InodeNumber inode) override {
    unfinished_.erase(inode);
    open_->cut(inode, 0);
  }

  void read(InodeNumber inode, std::uint64_t offset, std::size_t length, ReadDone done) override {
    Read request{inode, offset, length, {}, commits_, std::move(done)};
    if (length > 0) request.changes.resize((offset % kBlockSize + length - 1) / kBlockSize + 1);
    queue_->lay_over(request.first_block(), request.changes);
    open_->lay_over(request.first_block(), request.changes);
    readers_->start(std::move(request));
  }

  [[nodiscard]] bool wants_commit() const override {
    return open_->weight() >= budget_.transaction();
  }

  void commit() override {
    if (!queue_ || open_->is_empty()) return;
    open_->next_inode = state_.next_inode;
    open_->number = commits_++;
    queue_->push(std::exchange(open_, std::make_unique<Transaction>()));
  }

  void sync(SyncDone done) override {
    open_->will_be_synced = !open_->is_empty();
    commit();
    queue_->sync(std::move(done));
  }

  [[nodiscard]] Room room() override {
    if (look_for_room() == Room::kReady) return Room::kReady;
    gate_.await();
    return look_for_room();
  }

  void evicted(std::uint64_t bytes) override {
    // It follows the discards through the queue, and leaves the open transaction open.
    auto answer = std::make_unique<Transaction>();
    answer->evicted = bytes;
    queue_->push(std::move(answer));
  }

  [[nodiscard]] DiskUse disk_use() override {
    const std::uint64_t free = disk_.free_bytes();
    return {size_, disk_.capacity(), free - std::min(free, disk_.min_free())};
  }

 private:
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
          return verify_not_rolled_back(state, folder_->witness_path());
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
    return {error.code, "cannot open the store: " + error.message};
  }

  [[nodiscard]] Room look_for_room() const {
    const Room room = gate_.room();
    const bool queue_full = queue_ && queue_->weight() + open_->weight() >= budget_.queue();
    return room == Room::kReady && queue_full ? Room::kWait : room;
  }

  void measure() { size_ = folder_ ? folder_->size_on_disk() : database_->size_in_memory(); }

  std::optional<Folder> folder_;
  const Events events_;
  const Codec codec_;
  Gate gate_;
  Disk disk_;
  Budget budget_;
  Alarm alarm_;
  Ledger ledger_;
  std::atomic<std::uint64_t> size_ = 0;

  // From `open` on.
  std::unique_ptr<Database> database_;
  std::optional<Contents> contents_;
  std::optional<Readers> readers_;
  // From `load` on.
  std::optional<LogWriter> writer_;
  std::optional<Cleaner> cleaner_;
  std::optional<CommitQueue> queue_;

  // The caller's own.
  State state_;
  Settings settings_;
  std::unique_ptr<Transaction> open_ = std::make_unique<Transaction>();
  std::uint64_t commits_ = 0;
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
