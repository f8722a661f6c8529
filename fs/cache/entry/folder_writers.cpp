#include "fs/cache/entry/folder_writers.h"

#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

constexpr std::uint64_t kUnwatchedSpanMs = 500;

}  // namespace

FolderWriters::Writer FolderWriters::writer_for(pid_t process) {
  if (is_running(process)) return process;
  if (processes_.watch(process)) return running_.try_emplace(process).first->first;
  if (unwatched_.empty() || is_older(unwatched_.back().second, kUnwatchedSpanMs)) {
    last_unwatched_ = (last_unwatched_ - 1) % 1'000'000 - 1;
    unwatched_.emplace_back(last_unwatched_, now());
    running_.try_emplace(last_unwatched_);
  }
  return last_unwatched_;
}

bool FolderWriters::writes_in(Writer writer, const Directory& folder) const {
  return folder.writers > 0 &&
         (folder.writer == writer || running_.at(writer).contains(folder.item.number));
}

void FolderWriters::add(Writer writer, Directory& folder) {
  if (!running_.at(writer).insert(folder.item.number).second) return;
  if (folder.writer <= 0) folder.writer = writer;
  entries_.update(folder.item, [&] { ++folder.writers; });
}

void FolderWriters::forget(Directory& folder) {
  if (folder.writers == 0) return;
  for (auto& [writer, folders] : running_) folders.erase(folder.item.number);
}

void FolderWriters::poll() {
  for (const pid_t process : processes_.take_exited()) note_exit(process);
  while (!unwatched_.empty() && is_older(unwatched_.front().second, kUnwatchedSpanMs + kOneGoMs)) {
    note_exit(unwatched_.front().first);
    unwatched_.pop_front();
  }
}

bool FolderWriters::step() {
  if (exited_.empty()) return false;
  auto& [writer, folders] = exited_.front();
  if (Node* node = tree_.find(folders.extract(folders.begin()).value())) {
    Directory& folder = node->directory();
    entries_.update(*node, [&] { --folder.writers; });
    if (folder.writer == writer) folder.writer = folder.writers > 0 ? any_writer_of(folder) : 0;
  }
  if (folders.empty()) exited_.pop_front();
  return true;
}

void FolderWriters::note_exit(Writer writer) {
  auto ended = running_.extract(writer);
  if (!ended.mapped().empty()) exited_.emplace_back(writer, std::move(ended.mapped()));
}

FolderWriters::Writer FolderWriters::any_writer_of(const Directory& folder) const {
  for (const auto& [writer, folders] : running_) {
    if (folders.contains(folder.item.number)) return writer;
  }
  return 0;
}

}  // namespace lrufs::cache
