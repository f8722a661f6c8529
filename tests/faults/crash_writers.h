#pragma once

#include <glob.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <filesystem>
#include <span>
#include <thread>
#include <vector>

#include "tests/faults/workload.h"
#include "tests/support/mount.h"

namespace lrufs::test {

// A file's name ends in its size, so anyone can tell whether it is whole.
inline std::string value_for(const std::string& name) {
  return value_of(name, std::stoul(name.substr(name.rfind('-') + 1)));
}

// Writers that run until the daemon dies, and what they were promised.
class Writers {
 public:
  static constexpr std::size_t kPageSize = 4096;
  static constexpr std::size_t kPages = 64;
  static constexpr const char* kJournal = "kept/journal";

  // The cache must have been mounted with these.
  static Args flags() { return {"--max-size", "12M", "--keep", "kept/*", "--quota", "/quota/=4M"}; }

  explicit Writers(const Mount& cache) : cache_(cache), versions_(kPages, {0}) {
    std::string pages;
    for (std::size_t page = 0; page < kPages; ++page) pages += page_of(0);
    cache.put(kJournal, pages);
    EXPECT_EQ(::fsync(open_file(cache / kJournal, O_RDWR).get()), 0);
  }

  // Files are rarely flushed in bulk between syncs, so only some rounds have any.
  void start(std::mt19937& random) {
    for (const char* name : {"drafts", "folders", "quota"})
      std::filesystem::create_directory(cache_ / name);
    threads_.emplace_back(&Writers::fill_folders, this, random());
    for (int i = 0; i < 3; ++i) threads_.emplace_back(&Writers::churn, this, random());
    if (random() % 2 == 0) return;
    threads_.emplace_back(&Writers::put_and_sync, this, random());
    threads_.emplace_back(&Writers::edit_journal, this, random());
  }

  void join() { threads_.clear(); }

  void verify() {
    const std::vector<Descriptor> held = hold_drafts();
    const Names names = cache_.files();
    std::uint64_t size = 0;
    std::uint64_t in_quota = 0;
    for (const std::string& name : names) {
      const std::string value = cache_.get(name).value();
      size += value.size();
      if (name.starts_with("quota/")) in_quota += value.size();
      if (name == kJournal) continue;
      EXPECT_TRUE(value == value_for(Path(name).filename())) << name << ": " << value.size();
    }
    EXPECT_EQ(cache_.stat("size"), size);
    EXPECT_LE(in_quota, 4 * kMiB);
    EXPECT_EQ(cache_.stat("entries"), names.size());
    EXPECT_LE(disk_use(cache_.store()), disk_bound(cache_.stat("max_size"), names.size()));

    for (const std::string& name : synced_) EXPECT_TRUE(names.contains(name)) << name;
    for (const std::string& name : names) {
      // Kept files that came back without a promise would pile up.
      if (!name.starts_with("kept/") || name == kJournal) continue;
      if (std::ranges::count(synced_, name) == 0) std::filesystem::remove(cache_ / name);
    }
    verify_journal();
    verify_folders();
    files_verified += names.size();
  }

  std::size_t files_verified = 0;
  std::size_t folders_verified = 0;

 private:
  static constexpr std::size_t kFilesInFolder = 3;
  enum class Sync { kNo, kYes };

  static std::string page_of(std::uint64_t version) {
    return value_of(std::to_string(version), kPageSize);
  }

  std::string new_name(std::size_t largest, std::mt19937& random) {
    return std::to_string(++names_) + "-" + std::to_string(size_between(100, largest, random));
  }

  // Opens nothing by a call that would fail the test, since the daemon may die at any point.
  bool write_file(const std::string& name, Sync sync) {
    Descriptor file(::open((cache_ / name).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
    const std::string value = value_for(Path(name).filename());
    constexpr std::size_t kPiece = 150'000;
    for (std::size_t done = 0; done < value.size(); done += kPiece) {
      if (write_all(file, std::string_view(value).substr(done, kPiece)) != 0) return false;
    }
    return (sync == Sync::kNo || ::fsync(file.get()) == 0) && close_file(file) == 0;
  }

  // Touching some of the older files leaves survivors in each segment, for the cleaner to copy.
  void churn(unsigned seed) {
    std::mt19937 random(seed);
    std::vector<std::string> hot;
    while (true) {
      const std::string base = new_name(kMiB, random);
      const std::string name = random() % 3 == 0 ? "quota/" + base : base;
      const bool by_rename = random() % 4 == 0;
      if (!write_file(by_rename ? "drafts/" + base : name, Sync::kNo)) return;
      if (by_rename) ::rename((cache_ / "drafts" / base).c_str(), (cache_ / name).c_str());
      if (random() % 4 == 0) hot.push_back(name);
      if (hot.empty()) continue;
      ::utimensat(AT_FDCWD, (cache_ / hot[random() % hot.size()]).c_str(), nullptr, 0);
    }
  }

  // The files are held open, since the other writers could push them out of a draft.
  void fill_folders(unsigned seed) {
    std::mt19937 random(seed);
    while (true) {
      const std::string folder = std::to_string(++names_);
      const Path draft = Path("drafts") / folder;
      if (::mkdir((cache_ / draft).c_str(), 0755) != 0) return;
      std::vector<Descriptor> held;
      while (held.size() < kFilesInFolder) {
        const Path name = draft / new_name(kMiB / 2, random);
        if (!write_file(name, Sync::kNo)) return;
        if (!held.emplace_back(::open((cache_ / name).c_str(), O_RDONLY | O_CLOEXEC))) return;
      }
      ::rename((cache_ / draft).c_str(), (cache_ / "folders" / folder).c_str());
    }
  }

  void put_and_sync(unsigned seed) {
    std::mt19937 random(seed);
    while (true) {
      const std::string name = "kept/" + new_name(kMiB / 2, random);
      if (!write_file(name, Sync::kYes)) return;
      synced_.push_back(name);
      if (synced_.size() <= 4) continue;
      ::unlink((cache_ / synced_.front()).c_str());
      synced_.pop_front();
    }
  }

  void edit_journal(unsigned seed) {
    std::mt19937 random(seed);
    const Descriptor file(::open((cache_ / kJournal).c_str(), O_RDWR | O_CLOEXEC));
    while (true) {
      const std::size_t page = random() % kPages;
      versions_[page].push_back(++last_version_);
      if (write_at(file, page * kPageSize, page_of(last_version_)) != 0) return;
      if (random() % 4 != 0) continue;
      if (::fsync(file.get()) != 0) return;
      for (auto& versions : versions_) versions = {versions.back()};
    }
  }

  // A draft that lost a file in the crash leaves when its filler has been quiet for ten seconds,
  // which on a busy machine may be while the files are counted. An open file puts that off.
  [[nodiscard]] std::vector<Descriptor> hold_drafts() const {
    glob_t found{};
    ::glob((cache_ / "drafts/{*/,*/*}").c_str(), GLOB_BRACE, nullptr, &found);
    std::vector<Descriptor> held;
    for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
      if (::rmdir(path) != 0) held.emplace_back(::open(path, O_RDONLY | O_CLOEXEC));
    }
    ::globfree(&found);
    return held;
  }

  void verify_folders() {
    if (!cache_.has("folders")) return;
    for (const std::string& folder : list(cache_ / "folders")) {
      EXPECT_EQ(list(cache_ / "folders" / folder).size(), kFilesInFolder) << folder;
      ++folders_verified;
    }
  }

  void verify_journal() {
    const std::string journal = cache_.get(kJournal).value();
    ASSERT_EQ(journal.size(), kPages * kPageSize);
    for (std::size_t page = 0; page < kPages; ++page) {
      const std::string bytes = journal.substr(page * kPageSize, kPageSize);
      std::erase_if(versions_[page], [&](auto version) { return page_of(version) != bytes; });
      ASSERT_EQ(versions_[page].size(), 1U) << "page " << page << " of the journal is wrong";
    }
  }

  const Mount& cache_;
  std::atomic<std::uint64_t> names_ = 0;
  std::deque<std::string> synced_;
  std::vector<std::vector<std::uint64_t>> versions_;  // that each page of the journal may have
  std::uint64_t last_version_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace lrufs::test
