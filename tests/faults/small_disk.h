#pragma once

#include <gtest/gtest.h>
#include <sys/mount.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <string>

#include "tests/support/files.h"
#include "tests/support/scratch.h"

namespace lrufs::test {

// A test with a disk of its own that it can fill. Only root can make one, so others skip the test.
class OnASmallDisk : public testing::Test {
 protected:
  explicit OnASmallDisk(std::uint64_t size) : size_(size) {}

  void SetUp() override {
    if (::geteuid() != 0) GTEST_SKIP() << "mounting a small disk needs root";
    const std::string options = "size=" + std::to_string(size_);
    ASSERT_EQ(error_of(::mount("tmpfs", disk.path().c_str(), "tmpfs", 0, options.c_str())), 0);
  }

  void TearDown() override { ::umount2(disk.path().c_str(), MNT_DETACH); }

  // Takes all that is free, as another program might.
  void fill_disk() const {
    const Descriptor hog = open_file(disk / "hog", O_WRONLY | O_CREAT | O_APPEND);
    const std::string bytes(kMiB, 'x');
    int error = 0;
    while (error == 0) error = write_all(hog, bytes);
    EXPECT_EQ(error, ENOSPC);
  }

  void free_disk() const { std::filesystem::remove(disk / "hog"); }

  Scratch disk;

 private:
  std::uint64_t size_;
};

}  // namespace lrufs::test
