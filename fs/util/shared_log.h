#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "store/util/descriptor.h"
#include "store/util/error.h"

namespace lrufs::cache {

// Bytes in shared memory, which outlast this process while another holds the descriptor. Whenever
// the process is killed, each change is there whole or not at all.
class SharedLog {
 public:
  static Result<SharedLog> make();
  // What a process that has ended left there.
  static Result<std::string> read(const Descriptor& file);

  [[nodiscard]] const Descriptor& file() const { return file_; }
  [[nodiscard]] std::uint64_t size() const;

  // Makes no system call.
  void append(std::string_view bytes);
  void replace(std::string_view bytes);

 private:
  struct Memory;
  struct Unmap {
    void operator()(Memory* memory) const;
  };

  SharedLog(Descriptor file, Memory* memory) : file_(std::move(file)), memory_(memory) {}
  void write(std::uint64_t half, std::uint64_t offset, std::string_view bytes);

  Descriptor file_;
  std::unique_ptr<Memory, Unmap> memory_;
};

}  // namespace lrufs::cache
