#pragma once

#include <string>
#include <string_view>

#include "store/remote/object_reader.h"
#include "store/remote/object_writer.h"
#include "tests/support/results.h"

// Whole values, for tests of calls that stream.
namespace lrufs::test {

inline remote::Source source_of(std::string value) {
  return [value = std::move(value)](std::uint64_t offset, std::size_t length, std::string& bytes) {
    bytes.append(value, offset, length);
    return Result<>();
  };
}

inline remote::Sink sink_into(std::string& value) {
  return [&value](std::string_view bytes) {
    value += bytes;
    return Result<>();
  };
}

inline Result<> write_once(remote::Bucket& bucket, std::string_view path,
                           const remote::FileInfo& file, const remote::Source& source) {
  remote::Crew::Permit permit;
  return remote::write_object(
      bucket, path, file, source, [](const Error&, int) { return false; }, permit);
}

inline Result<remote::FileInfo> read_into(remote::Bucket& bucket, std::string_view path,
                                          std::uint64_t size, const remote::Sink& sink) {
  remote::Crew::Permit permit;
  return remote::read_object(bucket, path, size, sink, {}, permit);
}

inline Result<> write_value(remote::Bucket& bucket, std::string_view path, const std::string& value,
                            std::uint32_t mode = 0644) {
  return write_once(bucket, path, {value.size(), mode}, source_of(value));
}

inline Result<std::string> read_value(remote::Bucket& bucket, std::string_view path) {
  std::string value;
  return remote::stat_object(bucket, path, {})
      .and_then([&](const remote::FileInfo& file) {
        return read_into(bucket, path, file.size, sink_into(value));
      })
      .map([&](const remote::FileInfo&) { return value; });
}

}  // namespace lrufs::test
