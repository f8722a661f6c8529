// Makes a store without a mount, which would take too long for millions of files:
//
//   lrufs-make-store STORE COUNT SIZE FOLDERS
//
// It holds what `lrufs-load put` with those settings would have written, used in order of key.

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "store/store.h"
#include "tests/bench/workload.h"

namespace lrufs::bench {
namespace {

struct Shape {
  std::uint64_t count = 0;
  std::uint64_t size = 0;
  std::uint64_t folders = 0;
};

store::InodeRecord new_record(store::InodeNumber number, std::uint32_t mode) {
  const store::Timestamp now =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  return {.number = number,
          .attributes = {.atime = now,
                         .mtime = now,
                         .ctime = now,
                         .mode = mode,
                         .uid = ::getuid(),
                         .gid = ::getgid()},
          .used_at = now};
}

Result<> wait_for_room(store::Store& target) {
  for (store::Room room = target.room(store::Change::kContents); room != store::Room::kReady;
       room = target.room(store::Change::kContents)) {
    if (room == store::Room::kFull) return fail(ENOSPC, "the disk is full");
    target.commit();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return {};
}

Result<> fill_store(store::Store& target, const Shape& shape) {
  target.put(new_record(store::kRootInode, S_IFDIR | 0755));
  std::vector<store::InodeNumber> folders;
  for (std::uint64_t index = 0; index < shape.folders; ++index) {
    auto folder = new_record(target.new_inode(), S_IFDIR | 0755);
    folder.names = {{store::kRootInode, folder_name(index)}};
    target.put(folder);
    folders.push_back(folder.number);
  }

  for (Key key = 0; key < shape.count; ++key) {
    if (auto room = wait_for_room(target); !room) return room;
    auto file = new_record(target.new_inode(), S_IFREG | 0644);
    file.names = {{folders[key % shape.folders], file_name(key)}};
    file.attributes.size = shape.size;
    file.use = key + 1;
    target.begin(file.number);
    target.write(file.number, 0, contents(key, 0, shape.size));
    target.finish(file.number);
    target.put(file);
    if (target.wants_commit()) target.commit();
  }
  return {};
}

Result<> make_store(const std::vector<std::string_view>& arguments) {
  const auto usage = fail(EINVAL, "usage: lrufs-make-store STORE COUNT SIZE FOLDERS");
  if (arguments.size() != 4) return usage;
  const auto count = parse_number(arguments[1]);
  const auto size = parse_number(arguments[2]);
  const auto folders = parse_number(arguments[3]);
  if (!count || !size || !folders || *size > kBlockSize || *folders == 0) return usage;

  auto opened = store::Store::open(
      {.folder = arguments[0]},
      {.room_changed = [] {}, .short_of_disk = [](auto) {}, .damaged = [](const auto&) {}});
  if (!opened) return fail(opened.error());
  store::Store& target = **opened;

  bool empty = true;
  if (auto loaded = target.load([&](auto&) { empty = false; }); !loaded) return loaded;
  if (!empty) return fail(EEXIST, "the store has files in it already; name a new folder");
  target.start();
  return fill_store(target, {*count, *size, *folders}).and_then([&] { return target.close(); });
}

}  // namespace
}  // namespace lrufs::bench

int main(int argc, char** argv) {
  const auto made = lrufs::bench::make_store({argv + 1, argv + argc});
  if (!made) std::fprintf(stderr, "lrufs-make-store: %s\n", made.error().message.c_str());
  return made ? 0 : 1;
}
