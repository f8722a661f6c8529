#include <fcntl.h>
#include <gtest/gtest.h>

#include "tests/crossings/search.h"

// Crashes under --keep-alive that the search has found, shrunk to their causes.
namespace lrufs::crossings {
namespace {

class CrashScript : public testing::Test {
 protected:
  void add(const Operation& operation) { operations_.push_back(operation); }
  void put(int process, std::string_view path) {
    add({Verb::kOpen, process, 0, O_WRONLY | O_CREAT | O_TRUNC, 0, 0, path});
    add({Verb::kClose, process});
  }
  void on_path(Verb verb, int process, std::string_view path, std::string_view other = {}) {
    add({.verb = verb, .process = process, .path = path, .other = other});
  }

  void expect_no_fault() const {
    const std::optional<Fault> fault =
        replay({{.restarts = true, .keep_alive = true, .rules = kDefaults}, operations_});
    if (fault) ADD_FAILURE() << fault->kind << ": " << fault->detail;
  }

 private:
  std::vector<Operation> operations_;
};

TEST_F(CrashScript, RemovedFileThatWasOpenedAgainStaysReadable) {
  put(0, "a");
  add({.verb = Verb::kOpen, .slot = 1, .flags = O_PATH, .path = std::string_view("a")});
  on_path(Verb::kRemove, 0, "a");
  add({Verb::kSyncFolder});
  add({.verb = Verb::kReopen, .slot = 2, .flags = O_RDONLY, .amount = 1});
  add({Verb::kSyncFolder});
  add({Verb::kCrash});
  expect_no_fault();
}

TEST_F(CrashScript, NewFolderInThePlaceOfALostFileIsNotLost) {
  put(0, "b");
  add({Verb::kCrash});
  on_path(Verb::kMakeFolder, 1, "b");
  put(1, "b/a");
  add({Verb::kExit, 1});
  put(0, "c");
  expect_no_fault();
}

TEST_F(CrashScript, NewFolderInThePlaceOfOneThatAPinSavedIsNotLost) {
  on_path(Verb::kMakeFolder, 1, "e");
  put(1, "e/b");
  put(1, "e/a");
  on_path(Verb::kPin, 0, "e/b");
  on_path(Verb::kRename, 2, "e/b", "e/c");
  add({Verb::kCrash});
  on_path(Verb::kRename, 2, "e", "d");
  put(3, "d/b");
  add({Verb::kCrash});
  on_path(Verb::kRename, 0, "d", "f");
  on_path(Verb::kMakeFolder, 1, "d");
  put(1, "d/a");
  add({Verb::kKill, 1});
  on_path(Verb::kRename, 2, "f", "g");
  expect_no_fault();
}

}  // namespace
}  // namespace lrufs::crossings
