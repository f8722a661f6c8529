#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <set>
#include <string>

#include "store/remote/bucket.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

namespace lrufs::test {

// A real S3 server on loopback, with a bucket "cache". It takes seconds to start, so the tests of
// one program share it.
class Seaweed {
 public:
  // Started on first use. Null if SeaweedFS is not installed.
  static Seaweed* shared();

  explicit Seaweed(Path program);
  ~Seaweed();

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] std::string url() const;
  [[nodiscard]] int tls_port() const { return port_ + 8; }
  [[nodiscard]] Path certificate() const { return folder_ / "certificate.pem"; }

  // Returns once it serves what it had before. Throws if it does not.
  void start();
  void stop();
  void freeze() const { test::freeze(process_->pid()); }
  void thaw() const {
    if (process_) process_->kill(SIGCONT);
  }

 private:
  [[nodiscard]] bool serves() const;

  const Path program_;
  const int port_;
  const Scratch folder_;
  std::optional<Process> process_;
  bool has_marker_ = false;
};

// Gives each test a prefix of its own on the shared server. Without SeaweedFS the test is skipped,
// but in CI it fails.
class SeaweedTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  static Seaweed& server() { return *Seaweed::shared(); }
  [[nodiscard]] const std::string& remote_url() const { return remote_url_; }
  [[nodiscard]] remote::Settings settings(const std::string& key = "writer") const;

  // The test's part of the bucket, as anyone with keys sees it.
  remote::Bucket& bucket() { return *bucket_; }
  std::string raw_object(const std::string& key);
  void put_raw_object(const std::string& key, std::string_view bytes);
  std::set<std::string> keys(const std::string& folder = "");

 private:
  std::string remote_url_;
  std::optional<remote::Bucket> bucket_;
};

}  // namespace lrufs::test
