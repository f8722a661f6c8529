#include "tests/unit/store/driver.h"

#include <sys/stat.h>

#include <future>
#include <stdexcept>

namespace lrufs::store {

namespace {

// `ask` gets the function that takes the answer.
Result<std::string> await_bytes(const auto& ask, auto to_string) {
  const auto answer = std::make_shared<std::promise<Result<std::string>>>();
  ask([answer, to_string](const auto& bytes) { answer->set_value(bytes.map(to_string)); });
  return answer->get_future().get();
}

}  // namespace

InodeRecord file_record(InodeNumber inode, std::uint64_t size) {
  return {.number = inode,
          .attributes = {.size = size, .mode = S_IFREG | 0644},
          .names = {{kRootInode, "file" + std::to_string(static_cast<std::uint64_t>(inode))}}};
}

std::string contents_of(InodeNumber inode, std::size_t size) {
  return test::value_of(std::to_string(static_cast<std::uint64_t>(inode)), size);
}

Driver::Driver(const Options& options, Start start) {
  Events events;
  events.room_changed = [this] {
    const std::lock_guard lock(mutex_);
    room_changed_ = true;
    changed_.notify_all();
  };
  events.damaged = [this](const std::vector<InodeNumber>& inodes) {
    const std::lock_guard lock(mutex_);
    damaged_.insert(inodes.begin(), inodes.end());
  };
  auto opened = Store::open(options, events);
  if (!opened) throw std::runtime_error(opened.error().message);
  store_ = std::move(*opened);
  const auto loaded = store_->load([&](InodeRecord& record) { records_[record.number] = record; });
  if (!loaded) throw std::runtime_error(loaded.error().message);
  if (start == Start::kNow) store_->start();
}

bool Driver::make_room() {
  Room room{};
  while ((room = store_->room(Change::kContents)) == Room::kWait) {
    store_->commit();
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, test::kPatience, [&] { return room_changed_; })) {
      throw std::runtime_error("the store never said that its room changed");
    }
    room_changed_ = false;
  }
  return room == Room::kReady;
}

void Driver::write(InodeNumber inode, std::uint64_t offset, std::string_view bytes) {
  for (std::size_t done = 0; done < bytes.size(); done += test::kMiB) {
    if (!make_room()) throw std::runtime_error("the store is full");
    store_->write(inode, offset + done, bytes.substr(done, test::kMiB));
    if (store_->wants_commit()) store_->commit();
  }
}

InodeNumber Driver::add(std::size_t size) {
  const InodeNumber inode = store_->new_inode();
  store_->begin(inode);
  write(inode, 0, contents_of(inode, size));
  store_->finish(inode);
  store_->put(file_record(inode, size));
  return inode;
}

void Driver::remove(InodeNumber inode) {
  store_->erase(inode);
  store_->discard(inode);
}

Result<std::string> Driver::read(InodeNumber inode, std::uint64_t offset, std::size_t length) {
  return await_bytes(
      [&](Store::ReadDone done) { store_->read(inode, offset, length, std::move(done)); }, joined);
}

Result<std::string> Driver::attachment(InodeNumber inode) {
  return await_bytes(
      [&](Store::AttachmentDone done) { store_->read_attachment(inode, std::move(done)); },
      [](std::string_view bytes) { return std::string(bytes); });
}

std::uint64_t Driver::seek(InodeNumber inode, std::uint64_t offset, std::uint64_t size, Seek what) {
  const auto answer = std::make_shared<std::promise<Result<std::uint64_t>>>();
  store_->seek(inode, offset, size, what,
               [answer](const Result<std::uint64_t>& found) { answer->set_value(found); });
  return answer->get_future().get().value();
}

bool Driver::holds(InodeNumber inode, std::size_t size) {
  return read(inode, 0, size) == contents_of(inode, size);
}

Result<> Driver::sync() {
  const auto answer = std::make_shared<std::promise<Result<>>>();
  store_->sync([answer](const Result<>& outcome) { answer->set_value(outcome); });
  return answer->get_future().get();
}

std::set<InodeNumber> Driver::damaged() {
  const std::lock_guard lock(mutex_);
  return damaged_;
}

std::string refusal(const test::Path& folder) {
  try {
    const Driver driver(folder);
    return {};
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

std::map<std::string, std::string> snapshot(const test::Path& folder) {
  std::map<std::string, std::string> contents;
  for (const std::string& name : test::files(folder)) contents[name] = *test::get(folder / name);
  return contents;
}

}  // namespace lrufs::store
