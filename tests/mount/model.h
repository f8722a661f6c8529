#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace lrufs::test {

// What a cache with the rules `group /group*` and `keep /kept`, and some quotas, should hold,
// worked out in the plainest way: the entries are derived from the names afresh whenever they are
// needed. Each path is FOLDER/NAME. Only files in plain folders have several names, and never under
// two quotas.
//
// A function that returns an int gives the errno that the real call should give, or 0.
class Model {
 public:
  struct Limits {
    std::size_t size;
    std::size_t entries;
    std::size_t entry_size;
    std::map<std::string, std::size_t> quotas;  // by folder
  };

  struct File {
    std::string value;
    std::uint64_t use = 0;  // in a group, the group's counts instead
    int opens = 0;
  };
  using FilePtr = std::shared_ptr<File>;

  struct Entry {
    std::string group;  // empty for a single file
    std::vector<std::string> paths;
    std::uint64_t use = 0;
    std::size_t size = 0;
    bool open = false;
    bool kept = false;
    std::string quota;  // the folder that it counts toward, if any
  };

  explicit Model(Limits limits) : limits_(std::move(limits)) {}

  static std::string folder_of(const std::string& path) { return path.substr(0, path.find('/')); }
  static bool is_grouped(const std::string& path) { return path.starts_with("group"); }
  static bool is_kept(const std::string& path) { return path.starts_with("kept"); }

  [[nodiscard]] const std::map<std::string, FilePtr>& files() const { return files_; }
  [[nodiscard]] const std::map<std::string, std::uint64_t>& groups() const { return groups_; }
  // The least recently used comes first.
  [[nodiscard]] std::vector<Entry> entries() const;
  // Under one quota, or in all.
  [[nodiscard]] std::size_t size(const std::string& quota = {}) const;

  void use(const std::string& path);
  int put(const std::string& path, const std::string& value);
  // Opens a file, makes `value` of it, and closes it. A failure leaves the file as it was.
  int edit(const std::string& path, const std::string& value);
  int link(const std::string& from, const std::string& to);
  void remove(const std::string& path) { files_.erase(path); }
  int move(const std::string& from, const std::string& to);
  void make_group(const std::string& folder);
  int move_folder(const std::string& from, const std::string& to);

 private:
  [[nodiscard]] Entry entry_of(const std::string& path) const;
  [[nodiscard]] std::size_t size_of_folder(const std::string& folder) const;
  // The errno for having `size` bytes under a quota in place of what `file` has there.
  [[nodiscard]] int check_quota(const std::string& quota, const File& file, std::size_t size) const;
  // For too many entries: when one under a quota is next, the quota with the most.
  [[nodiscard]] std::string payer() const;
  void evict_oldest(const std::string& quota);
  void evict_around(File& spared);
  void drop(const Entry& entry);
  void evict();

  Limits limits_;
  std::map<std::string, FilePtr> files_;
  std::map<std::string, std::uint64_t> groups_;  // the last use of each
  std::uint64_t clock_ = 0;
};

}  // namespace lrufs::test
