#pragma once

#include <rocksdb/file_system.h>

#include <functional>
#include <memory>
#include <string>

#include "store/store.h"

namespace lrufs::store {

// Runs before each access to a file of the database, on the thread that makes it. It may block, and
// an errno value other than 0 fails the access.
enum class Access { kWrite, kOpen, kRead, kDropPages };
using AccessHook = std::function<int(Access access, const std::string& path)>;

class HookedFiles final : public rocksdb::FileSystemWrapper {
 public:
  HookedFiles(const Options::Files& real, AccessHook hook)
      : FileSystemWrapper(real), hook_(std::move(hook)) {}

  [[nodiscard]] const char* Name() const override { return "HookedFiles"; }

  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* result,
                                    rocksdb::IODebugContext* debug) override {
    rocksdb::IOStatus status = target()->NewWritableFile(path, options, result, debug);
    if (status.ok()) *result = std::make_unique<Writer>(std::move(*result), path, *this);
    return status;
  }

  rocksdb::IOStatus NewRandomAccessFile(const std::string& path,
                                        const rocksdb::FileOptions& options,
                                        std::unique_ptr<rocksdb::FSRandomAccessFile>* result,
                                        rocksdb::IODebugContext* debug) override {
    rocksdb::IOStatus status = run_hook(Access::kOpen, path);
    if (status.ok()) status = target()->NewRandomAccessFile(path, options, result, debug);
    if (status.ok()) *result = std::make_unique<Reader>(std::move(*result), path, *this);
    return status;
  }

 private:
  class Writer final : public rocksdb::FSWritableFileOwnerWrapper {
   public:
    Writer(std::unique_ptr<FSWritableFile> file, std::string path, const HookedFiles& owner)
        : FSWritableFileOwnerWrapper(std::move(file)), path_(std::move(path)), owner_(owner) {}

    using FSWritableFileOwnerWrapper::Append;
    rocksdb::IOStatus Append(const rocksdb::Slice& data, const rocksdb::IOOptions& options,
                             rocksdb::IODebugContext* debug) override {
      const rocksdb::IOStatus status = owner_.run_hook(Access::kWrite, path_);
      return status.ok() ? target()->Append(data, options, debug) : status;
    }

   private:
    std::string path_;
    const HookedFiles& owner_;
  };

  class Reader final : public rocksdb::FSRandomAccessFileOwnerWrapper {
   public:
    Reader(std::unique_ptr<FSRandomAccessFile> file, std::string path, const HookedFiles& owner)
        : FSRandomAccessFileOwnerWrapper(std::move(file)), path_(std::move(path)), owner_(owner) {}

    rocksdb::IOStatus Read(std::uint64_t offset, std::size_t length,
                           const rocksdb::IOOptions& options, rocksdb::Slice* result, char* scratch,
                           rocksdb::IODebugContext* debug) const override {
      const rocksdb::IOStatus status = owner_.run_hook(Access::kRead, path_);
      return status.ok() ? target()->Read(offset, length, options, result, scratch, debug) : status;
    }

    rocksdb::IOStatus InvalidateCache(std::size_t offset, std::size_t length) override {
      const rocksdb::IOStatus status = owner_.run_hook(Access::kDropPages, path_);
      return status.ok() ? target()->InvalidateCache(offset, length) : status;
    }

   private:
    std::string path_;
    const HookedFiles& owner_;
  };

  [[nodiscard]] rocksdb::IOStatus run_hook(Access access, const std::string& path) const {
    const int code = hook_(access, path);
    if (code == 0) return rocksdb::IOStatus::OK();
    return rocksdb::IOStatus::IOError(path, std::generic_category().message(code));
  }

  AccessHook hook_;
};

inline Options hooked(const std::filesystem::path& folder, AccessHook hook) {
  return {.folder = folder, .wrap_files = [hook = std::move(hook)](const Options::Files& real) {
            return std::make_shared<HookedFiles>(real, hook);
          }};
}

}  // namespace lrufs::store
