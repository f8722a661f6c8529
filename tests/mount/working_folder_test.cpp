// lrufs as a compiler's working folder: temporary directories, and FIFOs to a helper process.

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <cstdlib>

#include "tests/mount/steps.h"

namespace lrufs::test {
namespace {

class WorkingFolder : public testing::Test {
 protected:
  WorkingFolder() {
    std::string pattern = cache_ / "job-XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("mkdtemp failed");
    folder_ = pattern;
    for (const char* name : {"requests", "replies"}) {
      EXPECT_EQ(error_of(::mkfifo((folder_ / name).c_str(), 0600)), 0);
    }
  }

  [[nodiscard]] Process start_peer(const std::string& script) const {
    return Process::spawn({"sh", "-c", script}, {.folder = folder_});
  }

  static std::string receive(const Descriptor& pipe) {
    std::string bytes(100, '\0');
    bytes.resize(std::max<ssize_t>(::read(pipe.get(), bytes.data(), bytes.size()), 0));
    return bytes;
  }

  Mount cache_{{"--max-entries", "4"}};
  Path folder_;
};

TEST_F(WorkingFolder, IsPrivateAndGoesWithAllInIt) {
  EXPECT_EQ(status_of(folder_).st_mode, S_IFDIR | 0700U);
  put(folder_ / "deep/module.o", "code");
  EXPECT_EQ(erase(folder_), ENOTEMPTY);
  EXPECT_EQ(std::filesystem::remove_all(folder_), 5U);
  EXPECT_EQ(list(cache_.root()), Names{});
  EXPECT_EQ(cache_.stat("size"), 0U);
}

TEST_F(WorkingFolder, FifosCarryAConversationWhileEntriesComeAndGo) {
  Process peer = start_peer("while read -r word; do echo got $word; done <requests >replies");
  Descriptor requests = open_file(folder_ / "requests", O_WRONLY);
  const Descriptor replies = open_file(folder_ / "replies", O_RDONLY);
  for (const std::string word : {"one\n", "two\n"}) {
    ASSERT_EQ(write_all(requests, word), 0);
    EXPECT_EQ(receive(replies), "got " + word);
    put_fillers(cache_, 6);
  }
  requests.reset();
  EXPECT_TRUE(peer.wait().ok());
  EXPECT_EQ(list(folder_), (Names{"replies", "requests"}));
  EXPECT_EQ(cache_.stat("entries"), 4U);
}

TEST_F(WorkingFolder, PeerThatHangsCanBeTimedOutAndKilled) {
  Process peer = start_peer("exec sleep 600 >replies");
  const Descriptor replies = open_file(folder_ / "replies", O_RDONLY);
  pollfd waiting{replies.get(), POLLIN, 0};
  EXPECT_EQ(::poll(&waiting, 1, 50), 0);
  put(folder_ / "module.o", "code");
  peer.kill();
  EXPECT_EQ(receive(replies), "");
  EXPECT_EQ(get(folder_ / "module.o"), "code");
}

TEST_F(WorkingFolder, PeerThatQuitsMidwayEndsThePipe) {
  Process peer = start_peer("printf half >replies; exit 3");
  const Descriptor replies = open_file(folder_ / "replies", O_RDONLY);
  EXPECT_EQ(peer.wait().status, 3);
  EXPECT_EQ(receive(replies), "half");
  EXPECT_EQ(receive(replies), "");
  EXPECT_EQ(try_open(folder_ / "requests", O_WRONLY | O_NONBLOCK), ENXIO);
}

TEST_F(WorkingFolder, SocketCarriesAMessage) {
  sockaddr_un address{.sun_family = AF_UNIX};
  (folder_ / "socket").string().copy(address.sun_path, sizeof address.sun_path - 1);
  const auto* name = reinterpret_cast<const sockaddr*>(&address);
  const Descriptor server(::socket(AF_UNIX, SOCK_DGRAM, 0));
  const Descriptor client(::socket(AF_UNIX, SOCK_DGRAM, 0));
  ASSERT_EQ(error_of(::bind(server.get(), name, sizeof address)), 0);
  ASSERT_EQ(error_of(::connect(client.get(), name, sizeof address)), 0);
  ASSERT_EQ(write_all(client, "hello"), 0);
  EXPECT_EQ(receive(server), "hello");
  EXPECT_TRUE(S_ISSOCK(status_of(folder_ / "socket").st_mode));
}

}  // namespace
}  // namespace lrufs::test
