#pragma once

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "store/records.h"
#include "store/util/bytes.h"
#include "store/util/error.h"

namespace rocksdb {
class FileSystem;
}

namespace lrufs::store {

// Who mounts a store. The files of the user who made it are shown as theirs.
struct Mounter {
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  bool lets_others_in = false;
};

struct Options {
  std::optional<std::filesystem::path> folder;  // none keeps the store in memory
  bool compress = false;
  bool has_origin = false;  // its files are blocks, which a release without origins must not show
  bool halves_buffers = false;            // to leave memory for transfers over the network
  std::optional<std::uint64_t> min_free;  // by default the smaller of 5% of the disk and 1 GiB
  std::optional<Mounter> mounter;         // without one, owners are as they were stored

  // Lets a test stand between RocksDB and the disk.
  using Files = std::shared_ptr<rocksdb::FileSystem>;
  std::function<Files(Files)> wrap_files;
};

// The code of an error that says that stored bytes are wrong or missing.
inline constexpr int kCorrupt = EBADMSG;

enum class Change {
  kContents,
  kMetadata,  // goes on in spite of garbage and a short disk, since it may be what frees space
};

// Whether the store takes a change. `room_changed` follows when kWait or kHung ends.
enum class Room {
  kReady,
  kWait,    // the queue is full, or the cleaner is behind
  kFull,    // the disk is full and nothing more can be freed
  kHung,    // for 5 s no write has made progress; it ends by itself when one does
  kFailed,  // a write failed, and nothing more is saved during this mount
};

// How much garbage a store removes as it closes.
enum class Tidying {
  kNone,   // as another daemon is waiting for it
  kBrief,  // what is worth the copying, for a few seconds at most
  kFull,   // all, however long that takes
};

enum class Seek { kData, kHole };

struct DiskUse {
  std::uint64_t store = 0;      // what the store's files take
  std::uint64_t capacity = 0;   // of the disk that holds them, or of RAM
  std::uint64_t available = 0;  // of that, free and not set aside by `min_free`
};

// Called on the store's own threads. None may block, or call the store.
struct Events {
  std::function<void()> room_changed;
  // The disk is short: discard contents of about this many bytes, commit, and call `evicted`.
  // It is not raised again before that.
  std::function<void(std::uint64_t bytes)> short_of_disk;
  // The cleaner found these files' contents damaged.
  std::function<void(std::vector<InodeNumber>)> damaged;
};

// Records and contents of files, by inode number.
//
// One thread calls it, and apart from `open`, `load`, `start` and `close` no call waits for the
// disk. Changes gather in a transaction until `commit`. After a crash or a loss of power the store
// holds the transactions up to some point, each whole. A killed process loses none that was
// committed a second earlier, and a loss of power none that `sync` confirmed.
class Store {
 public:
  using ReadDone = std::function<void(Result<Pieces>)>;
  using AttachmentDone = std::function<void(Result<std::string_view>)>;
  using SeekDone = std::function<void(Result<std::uint64_t>)>;
  using SyncDone = std::function<void(Result<>)>;

  // Makes the folder, with mode 0700, if it is absent or empty. Refuses, changing nothing, one
  // that is "in use", "newer" or "not an lrufs store".
  static Result<std::unique_ptr<Store>> open(const Options& options, Events events);

  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  // Commits, answers all reads and syncs, syncs, and stops the threads. Without `start`, it drops
  // all changes.
  virtual Result<> close(Tidying tidying) = 0;
  Result<> close() { return close(Tidying::kNone); }

  // Visits each record, in order of number. Call it once, before any change. A file that lost
  // contents arrives marked unfinished, and contents without a record are freed.
  virtual Result<> load(const std::function<void(InodeRecord&)>& visit) = 0;
  // Call it once, after `load`. Until then changes only gather in memory, and a store that existed
  // stays as it was. It brings an older format up to date; if that fails, `fault` says so.
  virtual void start() = 0;

  [[nodiscard]] virtual const Settings& settings() const = 0;
  virtual void save_settings(Settings settings) = 0;

  // The cache's size limit, which sets the budget for garbage. None, or the largest number, is
  // unlimited.
  virtual void set_size_limit(std::optional<std::uint64_t> bytes) = 0;

  // From `start` on, no crash leads to the same number being given again.
  virtual InodeNumber new_inode() = 0;
  virtual void put(const InodeRecord& record) = 0;
  // Removes the record. The contents stay readable until `discard`, or the next `load`.
  virtual void erase(InodeNumber inode) = 0;

  // An attachment is up to kLargestAttachment bytes that the cache does not keep in memory. Only
  // this call changes it, with no bytes to remove it, and `load` frees one that has no record.
  virtual void put_attachment(InodeNumber inode, std::string_view bytes) = 0;
  // As `read`. Gives no bytes if there is none.
  virtual void read_attachment(InodeNumber inode, AttachmentDone done) = 0;

  // Between `begin`, on a file without contents, and `finish`, the contents need not outlive a
  // crash. The store may then skip its write-ahead log.
  virtual void begin(InodeNumber inode) = 0;
  virtual void finish(InodeNumber inode) = 0;

  virtual void write(InodeNumber inode, std::uint64_t offset, std::string_view bytes) = 0;
  // Says that a write came through the kernel, which keeps the pages unless it was O_DIRECT.
  virtual void note_cached(InodeNumber inode, std::uint64_t offset, std::size_t length) = 0;
  // Makes a range read as zeros.
  virtual void punch(InodeNumber inode, std::uint64_t offset, std::uint64_t length) = 0;
  // Drops all contents from `size` on.
  virtual void truncate(InodeNumber inode, std::uint64_t size) = 0;
  // Drops all contents, and ends a `begin`.
  virtual void discard(InodeNumber inode) = 0;

  // Gives exactly `length` bytes, zeros where nothing was written, or kCorrupt if they are damaged,
  // or EIO for a cause that may pass. It sees all earlier changes, committed or not. `done` runs on
  // this thread if memory has the bytes, or else on another, and they last until it returns.
  virtual void read(InodeNumber inode, std::uint64_t offset, std::size_t length, ReadDone done) = 0;
  // Calls `use` at once with those bytes. Gives false instead if that would need the disk.
  virtual bool read_from_memory(InodeNumber inode, std::uint64_t offset, std::size_t length,
                                const std::function<void(std::string_view)>& use) = 0;

  // Gives the first offset from `offset` on that is in a block of data, or in a hole, or else
  // `size`. Otherwise as `read`.
  virtual void seek(InodeNumber inode, std::uint64_t offset, std::uint64_t size, Seek what,
                    SeekDone done) = 0;

  // Whether the open transaction has grown to where it should be committed.
  [[nodiscard]] virtual bool wants_commit() const = 0;
  virtual void commit() = 0;
  // That of the open transaction. Right after `open`, the store holds all with lower numbers.
  [[nodiscard]] virtual std::uint64_t commit_number() const = 0;
  // Commits, and calls `done` on any thread once that is safe from a loss of power.
  virtual void sync(SyncDone done) = 0;

  // Ask before each change, and commit before waiting. It is advice: no change is refused.
  [[nodiscard]] virtual Room room(Change change) = 0;
  // One line with the cause and the fix, while the store cannot be written or hangs.
  [[nodiscard]] virtual std::optional<std::string> fault() = 0;
  // Answers `short_of_disk` with the bytes that were discarded; 0 if nothing can be evicted.
  virtual void evicted(std::uint64_t bytes) = 0;

  // At most a second old, unless the disk hangs.
  [[nodiscard]] virtual DiskUse disk_use() = 0;
};

}  // namespace lrufs::store
