#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "store/remote/bucket.h"
#include "store/util/error.h"

// How a file is laid out in the bucket. This is a lasting format, set out in docs/sharing.md:
//
//   key    "v1/" and the path, with some bytes written as %XX
//   body   the value, then SHA-256(path, a zero byte, value), then "lrufs-v1"
//
// The digest comes last so that an upload reads the value once, and it covers the path so that an
// object which was copied to another key is never served. Paths are relative to the mount's root.
namespace lrufs::remote {

// Every key starts with it.
inline constexpr std::string_view kLayoutFolder = "v1/";

// Between two slashes. Servers that keep objects as files take no more.
inline constexpr std::size_t kLongestKeyPart = 255;

struct FileInfo {
  std::uint64_t size = 0;
  std::uint32_t mode = 0644;  // permissions only
  std::size_t version = 0;    // of an object; it changes when that is replaced
};

// A file in the bucket, as a listing shows it.
struct ListedFile {
  std::string path;
  std::uint64_t size = 0;
  WallClock::time_point uploaded;
};

struct FilePage {
  std::vector<ListedFile> files;
  std::string next;  // asks for the next page; empty on the last
};

// Appends exactly `length` bytes of a value to `bytes`, and may block.
using Source =
    std::function<Result<>(std::uint64_t offset, std::size_t length, std::string& bytes)>;

// Printable ASCII, so it is safe in a log.
std::string object_key(std::string_view path);

// Whether S3 and the servers that keep objects as files can all hold the path's key.
bool has_key(const Bucket& bucket, std::string_view path);

// Asks for the size and a harmless mode. Fails with EBADMSG if the object cannot hold a value.
Result<FileInfo> stat_object(Bucket& bucket, std::string_view path, const Patience& patience);

// One page of the files at any depth beneath `folder`, which is "" for the root. Objects that
// cannot be files of lrufs's are left out.
Result<FilePage> list_files(Bucket& bucket, const std::string& folder, const std::string& token,
                            const Patience& patience);

// Streams the value, in pieces of about 1 MiB. They may be used only if the call then succeeds.
// Fails with ESTALE if the value is not of `size` bytes, and with EBADMSG if it is damaged.
Result<FileInfo> read_object(Bucket& bucket, std::string_view path, std::uint64_t size,
                             const Sink& sink, const Patience& patience);

// Streams a value, holding one part at a time. Fails with EFBIG if it needs parts over 64 MiB.
Result<> write_object(Bucket& bucket, std::string_view path, const FileInfo& file,
                      const Source& source);

}  // namespace lrufs::remote
