#pragma once

#include <functional>
#include <optional>
#include <string>

#include "fs/cache/api/kernel_cache.h"
#include "fs/cache/persist/metadata_writer.h"
#include "fs/cache/persist/saved.h"
#include "fs/util/shared_log.h"

namespace lrufs::cache {

// Notes in shared memory what the next daemon must know if this one dies. Until `start` it does
// nothing.
//
// Invariant: before the kernel is answered, the journal has all that is open, and each change that
// the store may lose or the kernel may not have heard of.
class Journal : private ChangeListener {
 public:
  struct Deps {
    const store::Store& store;
    EventLoop& loop;
    KernelCache& kernel;
    DirtyNodes& dirty;
    MetadataWriter& writer;
  };

  explicit Journal(const Deps& deps) : deps_(deps) {}

  // Carries on the changes in `inherited`. `checkpoint` gives the records of all that is open.
  Result<> start(std::string_view inherited, std::function<std::string()> checkpoint);
  [[nodiscard]] bool is_on() const { return log_.has_value(); }
  [[nodiscard]] const Descriptor& file() const { return log_->file(); }

  // Whether the next daemon might find this open file lost, even if no more writers came.
  [[nodiscard]] bool may_lose(const Node& file) const;

  // For a record that the next checkpoint makes needless.
  template <typename Record>
  void add(Record record) {
    if (!log_) return;
    record_.clear();
    records::append(record_, std::move(record));
    log_->append(record_);
  }

  template <typename Record>
  void add_change(Record record) {
    add(std::move(record));
    changes_ += record_;
  }

  // Call between operations.
  void trim_if_due();

 private:
  void changed(const Node& node) override { add_change(saved::Touched{node.number}); }
  void edited(const Node& node) override;
  void named(const Link& link, const Node* node) override;

  void forget_safe_changes();
  void rewrite();

  Deps deps_;
  std::optional<SharedLog> log_;
  std::function<std::string()> checkpoint_;
  std::string record_;  // reused, to save allocations
  std::string changes_;
  bool is_syncing_ = false;
  std::size_t sync_at_ = 0;       // a size of `changes_`
  std::uint64_t rewrite_at_ = 0;  // a size of the log
};

}  // namespace lrufs::cache
