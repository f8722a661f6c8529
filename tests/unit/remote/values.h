#pragma once

#include <string>
#include <string_view>

#include "store/remote/object.h"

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

inline Result<> write_value(remote::Bucket& bucket, std::string_view path, const std::string& value,
                            std::uint32_t mode = 0644) {
  return remote::write_object(bucket, path, {value.size(), mode}, source_of(value));
}

inline Result<std::string> read_value(remote::Bucket& bucket, std::string_view path) {
  std::string value;
  return remote::stat_object(bucket, path, {})
      .and_then([&](const remote::FileInfo& file) {
        return remote::read_object(bucket, path, file.size, sink_into(value), {});
      })
      .map([&](const remote::FileInfo&) { return value; });
}

// 0 for success.
template <typename T>
int code_of(const Result<T>& result) {
  return result ? 0 : result.error().code;
}

}  // namespace lrufs::test
