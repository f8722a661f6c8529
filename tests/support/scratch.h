#pragma once

#include <filesystem>

namespace lrufs::test {

using Path = std::filesystem::path;

// A new folder under $TMPDIR that every user may enter, removed with all in it at the end.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const Path& path() const { return path_; }
  Path operator/(const Path& name) const { return path_ / name; }

 private:
  Path path_;
};

}  // namespace lrufs::test
