#pragma once

#include <absl/container/node_hash_map.h>
#include <sys/stat.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "fs/cache/api/calls.h"
#include "tests/crossings/operation.h"

namespace lrufs::crossings {

using cache::InodeNumber;
using cache::Timestamp;

struct File;

struct Link {
  File* file = nullptr;
  bool is_pinned = false;
};

// Anything with an inode.
struct File {
  // Where the contract leaves it open whether a file is finished, the model knows that too.
  enum class Progress { kFinished, kUnfinished, kEither };

  [[nodiscard]] bool is_folder() const { return S_ISDIR(type); }
  [[nodiscard]] bool is_regular() const { return S_ISREG(type); }
  [[nodiscard]] bool is_symlink() const { return S_ISLNK(type); }
  [[nodiscard]] bool has_entry() const { return is_regular() || is_symlink(); }
  [[nodiscard]] std::uint64_t size() const { return is_regular() ? contents.size() : 0; }
  // The bytes that are counted for sure.
  [[nodiscard]] std::uint64_t counted_size() const {
    return is_lost ? 0 : opens == 0 ? size() : std::min(counted, size());
  }

  InodeNumber number{};
  mode_t type = 0;
  int names = 0;
  int opens = 0;
  int writers = 0;

  std::string contents;  // or the target
  std::uint64_t counted = 0;
  Progress progress = Progress::kFinished;
  bool is_new = false;        // it may not count as an entry or an inode yet
  bool is_lost = false;       // rejected or abandoned, so that its contents mean nothing
  bool is_rejected = false;   // for sure
  bool is_condemned = false;  // it may be in an entry that has lost a file, and is yet to follow
  bool lacks_a_part = false;  // a folder that a crash may have cost one: it goes once it is filled
  bool may_be_pinned = false;
  bool may_get_name = false;  // from O_TMPFILE

  // The sync before its last change, and its finished contents from that sync on.
  std::uint64_t changed_after = 0;
  std::vector<std::string> versions;

  // Where it counts once it has no name, for as long as `Model::layout` stays the same.
  std::string last_folder;
  std::uint64_t layout = 0;

  std::map<std::string, Link, std::less<>> children;
  std::vector<pid_t> fillers;  // all that ever added to it, at any depth
  Timestamp added_at = 0;
  int goes = 0;  // at least as many as the cache can have seen
};

// What the callers know of the cache, from what they did and were told. A name that was evicted
// stays here until somebody notices.
class Model {
 public:
  Model();

  File& root() { return *root_; }
  File& add(InodeNumber number, mode_t type);
  File* find(InodeNumber number);
  File* find(std::string_view path);

  void link(File& folder, std::string_view name, Link link);
  // Takes the name away, and leaves what is beneath it alone.
  Link detach(File& folder, std::string_view name);
  // The same with all beneath it.
  void unlink(File& folder, std::string_view name);

  // Call before the change.
  void note_change(File& file);
  void note_edit(File& file);
  [[nodiscard]] bool is_synced(const File& file) const { return file.changed_after < syncs; }
  // Notes an addition to each folder above the path.
  void note_filling(std::string_view path, const std::vector<pid_t>& fillers);

  // The files that are open, each once.
  std::vector<File*> open_files;

  Rulebook rulebook;
  policy::Limits limits;
  std::map<std::string, std::uint64_t> quotas;  // from `resize`, by path
  bool keeps_versions = false;
  bool has_stepped_back = false;
  std::uint64_t syncs = 1;
  std::uint64_t layout = 1;   // changes when a folder may have got into another quota
  std::uint64_t edition = 1;  // changes with each name, pin and rule

 private:
  absl::node_hash_map<InodeNumber, File> files_;  // also all that are gone
  File* root_;
};

// The folder's path and the name.
std::pair<std::string_view, std::string_view> split_path(std::string_view path);
// Takes the first name off the path.
std::string_view take_name(std::string_view& path);
// Also for the folder itself. The root's path is empty.
bool is_within(std::string_view path, std::string_view folder);

}  // namespace lrufs::crossings
