#pragma once

#include <array>
#include <optional>
#include <set>

#include "tests/crossings/census.h"
#include "tests/crossings/generator.h"
#include "tests/support/results.h"

namespace lrufs::crossings {

// Turns operations into the calls that the kernel would make, and keeps the model in step.
class CacheDriver {
 public:
  // Unless it `watches`, the oracle is asked only by `finish`.
  CacheDriver(const Setup& setup, const std::filesystem::path& scratch, bool watches);

  // False if it did not apply, or the kernel refused it by itself.
  bool apply(const Operation& operation);
  // Gives all that the callers were told, and the entries at the end, a line for each.
  std::vector<std::string> finish();

  Operation next_from(Generator& generator);

 private:
  using Inode = FakeKernel::Inode;

  // Where a path leads. `inode` and `file` are null if only its folder is there.
  struct Place {
    [[nodiscard]] cache::Name full_name() const { return {folder->number, std::string(name)}; }

    Inode* folder = nullptr;  // null for the root
    std::string_view name;
    Inode* inode = nullptr;
    File* file = nullptr;
  };

  struct Descriptor {
    enum class State { kClosed, kWaiting, kPath, kFolder, kFile };
    [[nodiscard]] bool writes() const;

    State state = State::kClosed;
    int process = 0;
    int flags = 0;
    Inode* inode = nullptr;
    File* file = nullptr;
    cache::Opened opened;
    bool has_changed = false;  // the file

    std::optional<Result<cache::Opened>> answer;  // to an open that waits
    cache::Ticket ticket{};
    std::uint64_t waited_ms = 0;
  };

  // cache_driver.cpp
  void carry_out();
  cache::Cache& cache() { return daemon_.cache(); }
  cache::Caller caller(int process);
  // Notes what a call gave, and tells whether it worked.
  template <typename T>
  bool works(const Result<T>& result, const File* file = nullptr) {
    return works(test::code_of(result), file);
  }
  bool works(int code, const File* file);
  void end_process(bool is_killed);
  void sleep();
  void let_cache_notice();
  void run_command();
  void note_pin(std::string_view path);
  void note_sync();
  void sync_folder();

  // name_calls.cpp
  std::optional<Place> resolve(std::string_view path);
  Inode* look_up(Inode& folder, std::string_view name);
  // The same for a name that the caller is to add, change or remove.
  std::optional<Place> resolve_to_change(std::string_view path);
  File& folder_of(const Place& place) { return *model_.find(place.folder->number); }
  void add_name(const Place& place, std::string_view path, const cache::NodeInfo& info);
  void remove_name(const Place& place, std::string_view path);
  void make(mode_t type);
  void link(Inode& inode, File& file, std::string_view path);
  void remove();
  void rename(cache::Rename how);
  void change_attributes();
  void read_link();
  void list();
  std::map<std::string, cache::NodeInfo> names_in(InodeNumber folder);

  // file_calls.cpp
  void open();
  void create(const Place& place, Inode& folder);
  // Gives the error, or 0 also if it waits.
  int open_inode(Inode& inode, File& file);
  void take_answers();
  void attach(Descriptor& descriptor, const cache::Opened& opened, bool begins);
  void detach(Descriptor& descriptor);
  void write(Descriptor& descriptor);
  void resize(Descriptor& descriptor);
  void sync(Descriptor& descriptor);
  void close(Descriptor& descriptor, bool is_killed = false);
  void stop_waiting(Descriptor& descriptor);
  bool changes(const Result<>& result, File& file);
  void set_size(File& file, std::uint64_t size);
  Result<std::string> read(cache::HandleId handle);
  void check_contents(const Descriptor& descriptor);

  // restarts.cpp
  void restart();
  void crash();
  void check_descriptors_after_crash();
  void find_tree(InodeNumber folder, const std::string& path,
                 std::map<std::string, InodeNumber>& tree);
  void adopt_tree(const std::map<std::string, InodeNumber>& tree);
  void adopt_contents(File& file, std::string_view path);

  // audit.cpp
  void end_step();
  void audit();
  const std::shared_ptr<const Rows>& rows();
  std::vector<bool> find_gone(const Rows& rows);
  void settle_losses(const Rows& rows, const std::vector<bool>& is_gone);
  void check_cached_names(const Inode& folder, const File& file);
  [[nodiscard]] std::vector<std::string> identities() const;

  Setup setup_;
  bool watches_;
  Model model_;
  Daemon daemon_;
  std::array<pid_t, kProcesses> pids_{};  // 0 until it starts
  std::array<Descriptor, kSlots> descriptors_;

  Operation operation_;
  const File* subject_ = nullptr;  // whose bytes or state the operation works on
  bool has_grown_ = false;         // it, in this step
  bool has_acted_ = false;
  std::uint64_t steps_ = 0;
  std::uint64_t writes_ = 0;
  std::vector<std::string> outcomes_;

  std::shared_ptr<const Rows> rows_;
  std::uint64_t rows_edition_ = 0;
  std::optional<Census> census_;  // the latest
  std::shared_ptr<const Rows> synced_rows_;
  bool was_pressed_ = false;  // since then
  // The operation may have evicted for what is not there now. An open that waited has emptied its
  // file, or a change was taken back since its victims lived on under other names.
  bool was_larger_ = false;
  cache::Timestamp exited_at_ = 0;  // of the last process, which the cache has a second to notice
  std::set<std::string, std::less<>> lost_folders_;  // in crashes that their writers outlived
};

}  // namespace lrufs::crossings
