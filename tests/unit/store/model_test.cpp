// Random changes, compared with plain strings.

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <random>

#include "store/format/format.h"
#include "store/open/check.h"
#include "tests/unit/store/driver.h"

namespace lrufs::store {
namespace {

class Model {
 public:
  Model(unsigned seed, Options options) : random_(seed), options_(std::move(options)) { open(); }

  void step() {
    if (files_.size() < 6) return create();
    const auto at = std::next(files_.begin(), static_cast<long>(below(files_.size())));
    auto& [inode, file] = *at;
    const std::uint64_t choice = below(100);
    if (choice < 35) return write(inode, file);
    if (choice < 42) return punch(inode, file);
    if (choice < 48) return truncate(inode, file);
    if (choice < 63) return start_read(inode, file);
    if (choice < 66) return start_seek(inode, file);
    if (choice < 69) return put_attachment(inode, file);
    if (choice < 72) return start_attachment_read(inode, file);
    if (choice < 76) return store()->finish(inode);
    if (choice < 80) return put(inode, file);
    if (choice < 82) {
      store()->erase(inode);
      file.record.reset();
    } else if (choice < 84) {
      store()->discard(inode);
      store()->begin(inode);
      file.bytes.clear();
    } else if (choice < 87) {
      store().remove(inode);
      files_.erase(at);
    } else if (choice < 99) {
      store()->commit();
    } else if (options_.folder) {
      reopen();
    }
  }

  void reopen() {
    close();
    options_.compress = below(2) == 0;
    open();
    std::erase_if(files_, [&](const auto& file) {
      const bool orphan = !file.second.record;
      EXPECT_TRUE(!orphan || store().read(file.first, 0, 100) == std::string(100, '\0'));
      EXPECT_TRUE(!orphan || store().attachment(file.first) == "");
      return orphan;
    });
    Records expected;
    for (const auto& [inode, file] : files_) expected[inode] = *file.record;
    EXPECT_TRUE(store().records() == expected);
    verify_all();
  }

  void verify_all() {
    for (const auto& [inode, file] : files_) {
      EXPECT_TRUE(store().read(inode, 0, file.bytes.size() + 1) == file.bytes + '\0');
      EXPECT_TRUE(store().attachment(inode) == file.attachment);
    }
  }

  void close() {
    EXPECT_TRUE(store()->close());
    EXPECT_EQ(reads_waiting_, 0);
    driver_.reset();
  }

 private:
  struct File {
    std::string bytes;
    std::string attachment;
    std::optional<InodeRecord> record;
  };

  Driver& store() { return *driver_; }
  std::uint64_t below(std::uint64_t end) { return random_() % end; }

  void open() {
    driver_.emplace(options_);
    store()->set_size_limit(16 * kMiB);
  }

  // Mostly at or beside the edge of a block or a page.
  std::uint64_t some_offset() {
    const std::uint64_t block = below(8) == 0 ? kBlocksPerPage - 2 + below(4) : below(4);
    const std::uint64_t within[] = {0, 0, 1, kBlockSize - 1, below(kBlockSize)};
    return block * kBlockSize + within[below(std::size(within))];
  }

  std::uint64_t some_length() {
    const std::uint64_t lengths[] = {1, 100, kBlockSize, below(kBlockSize), below(5 * kBlockSize)};
    return lengths[below(std::size(lengths))];
  }

  void create() {
    const InodeNumber inode = store()->new_inode();
    EXPECT_TRUE(files_.empty() || inode > files_.rbegin()->first);
    File& file = files_[inode];
    if (below(4) > 0) store()->begin(inode);
    if (below(2) > 0) put(inode, file);
  }

  void put(InodeNumber inode, File& file) {
    file.record = file_record(inode, file.bytes.size());
    file.record->use = random_();
    store()->put(*file.record);
  }

  void write(InodeNumber inode, File& file) {
    const std::uint64_t offset = below(3) == 0 ? file.bytes.size() : some_offset();
    const std::uint64_t length = some_length();
    const std::string bytes = below(2) == 0
                                  ? noise_.substr(below(kBlockSize), length)
                                  : std::string(length, static_cast<char>(1 + below(200)));
    store().write(inode, offset, bytes);
    file.bytes.resize(std::max(file.bytes.size(), offset + length));
    file.bytes.replace(offset, length, bytes);
  }

  void punch(InodeNumber inode, File& file) {
    const std::uint64_t offset = some_offset();
    const std::uint64_t lengths[] = {some_length(), some_length(), some_offset(), 9 * kMiB};
    const std::uint64_t length = lengths[below(std::size(lengths))];
    store()->punch(inode, offset, length);
    if (offset >= file.bytes.size()) return;
    const std::uint64_t inside = std::min(length, file.bytes.size() - offset);
    file.bytes.replace(offset, inside, inside, '\0');
  }

  void truncate(InodeNumber inode, File& file) {
    file.bytes.resize(std::min(file.bytes.size(), some_offset()));
    store()->truncate(inode, file.bytes.size());
  }

  // It is not waited for, so later changes race with it, and it must not see them.
  void start_read(InodeNumber inode, const File& file) {
    const std::uint64_t offset = some_offset();
    const std::uint64_t length = some_length();
    std::string expected = file.bytes.substr(std::min(offset, file.bytes.size()), length);
    expected.resize(length);
    ++reads_waiting_;
    store()->read(inode, offset, length, [=, this](const Result<Pieces>& bytes) {
      EXPECT_TRUE(bytes.map(joined) == expected) << length << " bytes at " << offset;
      --reads_waiting_;
    });
  }

  // A hole may be taken for data, but data never for a hole.
  void start_seek(InodeNumber inode, const File& file) {
    const std::uint64_t size = file.bytes.size();
    const std::uint64_t offset = std::min(some_offset(), size);
    const Seek what = below(2) == 0 ? Seek::kData : Seek::kHole;
    ++reads_waiting_;
    store()->seek(inode, offset, size, what, [=, this, bytes = file.bytes](const auto& found) {
      const std::uint64_t at = found.value_or(size + 1);
      EXPECT_TRUE(offset <= at && at <= size) << at;
      const bool skipped = what == Seek::kData;
      EXPECT_GE(bytes.find_first_not_of('\0', skipped ? offset : at),
                skipped ? at : (at / kBlockSize + 1) * kBlockSize);
      --reads_waiting_;
    });
  }

  void put_attachment(InodeNumber inode, File& file) {
    file.attachment = noise_.substr(below(100), below(3) == 0 ? 0 : 1 + below(kLargestAttachment));
    store()->put_attachment(inode, file.attachment);
  }

  void start_attachment_read(InodeNumber inode, const File& file) {
    ++reads_waiting_;
    store()->read_attachment(inode, [this, expected = file.attachment](const auto& bytes) {
      EXPECT_TRUE(bytes == std::string_view(expected));
      --reads_waiting_;
    });
  }

  std::mt19937_64 random_;
  Options options_;
  const std::string noise_ = test::value_of("noise", 6 * kBlockSize);
  std::map<InodeNumber, File> files_;
  std::atomic<int> reads_waiting_ = 0;
  std::optional<Driver> driver_;
};

TEST(StoreModel, ContentsAndRecordsMatchAcrossRemounts) {
  for (unsigned seed = 1; seed <= 3 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const test::Scratch scratch;
    Model model(seed, {.folder = scratch / "store"});
    for (int step = 0; step < 1500 && !HasFailure(); ++step) model.step();
    model.reopen();
    model.close();
    EXPECT_EQ(check(scratch / "store", CheckMode::kVerify, {}).value().problem_count, 0U);
  }
}

TEST(StoreModel, ContentsMatchInMemoryWhileTheCleanerRuns) {
  Model model(4, {});
  for (int step = 0; step < 8000 && !HasFailure(); ++step) model.step();
  model.verify_all();
  model.close();
}

}  // namespace
}  // namespace lrufs::store
