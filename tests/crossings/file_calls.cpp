#include <fcntl.h>

#include "tests/crossings/cache_driver.h"
#include "tests/crossings/fault.h"
#include "tests/support/results.h"

// The calls on descriptors.
namespace lrufs::crossings {

using cache::Opened;
using Progress = File::Progress;

// After ESTALE the kernel walks the path again, once.
void CacheDriver::open() {
  if (descriptors_.at(operation_.slot).state != Descriptor::State::kClosed) return;
  for (int tries = 0; tries < 2; ++tries) {
    std::optional<Place> place;
    if (operation_.verb == Verb::kReopen) {
      const Descriptor& source = descriptors_.at(operation_.amount);
      if (source.state == Descriptor::State::kClosed) return;
      place = {.inode = source.inode, .file = source.file};
    } else {
      place = resolve(operation_.path.view());
    }
    if (place && place->inode == nullptr && (operation_.flags & O_CREAT) != 0) {
      if (resolve_to_change(operation_.path.view())) create(*place, *place->folder);
      return;
    }
    if (!place || place->inode == nullptr) return;
    if ((operation_.flags & O_TMPFILE) == O_TMPFILE) {
      return place->file->is_folder() ? create({}, *place->inode) : void();
    }
    const int code = open_inode(*place->inode, *place->file);
    works(code, place->file);
    if (code != ESTALE) return;
    place->file->is_lost = true;
    if (place->folder != nullptr) daemon_.kernel().drop_name(*place->folder, place->name);
  }
}

void CacheDriver::create(const Place& place, Inode& folder) {
  const auto made = daemon_.call<Opened>([&](const auto& reply) {
    cache().create({folder.number, std::string(place.name)}, 0666, operation_.flags,
                   caller(operation_.process), reply);
  });
  if (!works(made)) return;
  File& file = model_.add(made->node.number, S_IFREG);
  file.is_new = true;
  file.progress = Progress::kUnfinished;
  Descriptor& descriptor = descriptors_[operation_.slot];
  descriptor = {.process = operation_.process, .flags = operation_.flags, .file = &file};
  if (place.name.empty()) {
    descriptor.inode = &daemon_.kernel().take(made->node);
    file.may_get_name = true;
    file.last_folder = operation_.path.view();
    file.layout = model_.layout;
  } else {
    add_name(place, operation_.path.view(), made->node);
    descriptor.inode = FakeKernel::cached(folder, place.name);
  }
  daemon_.kernel().hold(*descriptor.inode);
  attach(descriptor, *made, true);
}

int CacheDriver::open_inode(Inode& inode, File& file) {
  using State = Descriptor::State;
  const int flags = operation_.flags;
  const bool wants_folder = (flags & O_DIRECTORY) != 0;
  if ((flags & O_PATH) == 0 && !(wants_folder ? file.is_folder() : file.is_regular())) return 0;
  Descriptor& descriptor = descriptors_[operation_.slot];
  descriptor = {State::kPath, operation_.process, flags, &inode, &file};
  daemon_.kernel().hold(inode);
  if ((flags & O_PATH) != 0) return 0;

  if (wants_folder) {
    descriptor.answer = cache()
                            .open_directory(file.number, caller(operation_.process))
                            .map([](cache::HandleId handle) { return Opened{handle}; });
  } else {
    std::ignore = daemon_.call([&](const cache::Reply<>& stop_waiting) {
      const auto answered = [&descriptor, stop_waiting](const Result<Opened>& answer) {
        descriptor.answer = answer;
        if (descriptor.state != State::kWaiting) stop_waiting({});
      };
      const auto waits = [&descriptor, stop_waiting](cache::Ticket ticket) {
        descriptor.state = State::kWaiting;
        descriptor.ticket = ticket;
        stop_waiting({});
      };
      cache().open(file.number, flags, caller(operation_.process), answered, waits);
    });
  }
  if (descriptor.state == State::kWaiting) return 0;
  const Result<Opened> answer = *descriptor.answer;
  answer ? attach(descriptor, *answer, (flags & O_TRUNC) != 0) : detach(descriptor);
  return test::code_of(answer);
}

void CacheDriver::take_answers() {
  for (Descriptor& each : descriptors_) {
    if (each.state != Descriptor::State::kWaiting || !each.answer) continue;
    if (const Result<Opened> answer = *each.answer; answer) {
      was_larger_ |= (each.flags & O_TRUNC) != 0 && each.file->size() > 0;
      attach(each, *answer, (each.flags & O_TRUNC) != 0);
      continue;
    }
    if (each.answer->error().code == EINTR &&
        !daemon_.processes().is_interrupted(pids_[each.process])) {
      fault("a harmless signal ends a wait", "with EINTR");
    }
    if (each.answer->error().code == ESTALE) each.file->is_lost = true;
    detach(each);
  }
}

void CacheDriver::attach(Descriptor& descriptor, const Opened& opened, bool begins) {
  File& file = *descriptor.file;
  descriptor.state = file.is_folder() ? Descriptor::State::kFolder : Descriptor::State::kFile;
  descriptor.opened = opened;
  descriptor.has_changed = begins;
  if (file.opens++ == 0) {
    model_.open_files.push_back(&file);
    if (file.names == 0) model_.note_change(file);
    file.counted = file.size();
    file.is_rejected = false;
    if (file.is_lost && descriptor.writes()) file.progress = Progress::kEither;
  }
  if (descriptor.writes()) ++file.writers;
  if (!begins) return;
  subject_ = &file;
  set_size(file, 0);
  file.is_rejected = false;
  const bool may_be_sidecar = (setup_.names & kSidecar) != 0;
  file.progress = may_be_sidecar && (descriptor.flags & O_ACCMODE) == O_RDWR
                      ? Progress::kEither
                      : Progress::kUnfinished;
}

void CacheDriver::detach(Descriptor& descriptor) {
  File& file = *descriptor.file;
  if (descriptor.writes()) --file.writers;
  if (descriptor.state >= Descriptor::State::kFolder && --file.opens == 0) {
    std::erase(model_.open_files, &file);
    file.is_new = file.may_get_name = false;
  }
  daemon_.kernel().release(*descriptor.inode);
  descriptor = {};
}

// A failure may cost an unfinished file its life. The audit finds out whether it has.
bool CacheDriver::changes(const Result<>& result, File& file) {
  const bool is_refused =
      !result && (result.error().code == ENOSPC || result.error().code == EFBIG);
  if (is_refused && file.progress != Progress::kFinished) {
    file.is_rejected |= file.progress == Progress::kUnfinished && !file.is_lost && file.names > 0;
    file.is_lost = true;
  }
  if (result && file.is_rejected && operation_.verb <= Verb::kAllocate) {
    fault("a rejected file takes a change", "without an error");
  }
  return works(result, &file);
}

void CacheDriver::set_size(File& file, std::uint64_t size) {
  has_grown_ |= size > file.size() && !file.is_lost;
  if (has_grown_ && size > model_.limits.entry_limit()) {
    fault("a file grows past the entry limit", "to {}", size);
  }
  model_.note_edit(file);
  file.contents.resize(size);
  file.counted = std::min(file.counted, size);
}

void CacheDriver::write(Descriptor& descriptor) {
  File& file = *descriptor.file;
  const bool appends = operation_.offset == kAtEnd || (descriptor.flags & O_APPEND) != 0;
  const std::uint64_t offset = appends ? file.size() : operation_.offset;
  const std::string bytes(operation_.amount, static_cast<char>(1 + (++writes_ % 255)));
  const auto written = daemon_.call([&](const auto& reply) {
    cache().write(descriptor.opened.handle, caller(descriptor.process), offset, bytes, reply);
  });
  if (!changes(written, file)) return;
  descriptor.has_changed = true;
  set_size(file, std::max(file.size(), offset + bytes.size()));
  file.contents.replace(offset, bytes.size(), bytes);
}

void CacheDriver::resize(Descriptor& descriptor) {
  File& file = *descriptor.file;
  const cache::HandleId handle = descriptor.opened.handle;
  const bool allocates = operation_.verb == Verb::kAllocate;
  const auto resized = daemon_.call([&](const cache::Reply<>& reply) {
    if (allocates) return cache().allocate(handle, {}, 0, 0, operation_.amount, reply);
    cache().set_attributes(
        file.number, handle, {.size = operation_.amount}, caller(descriptor.process),
        [reply](const auto& info) { reply(info.map([](const cache::NodeInfo& /*info*/) {})); });
  });
  if (!changes(resized, file)) return;
  descriptor.has_changed = true;
  set_size(file, std::max(operation_.amount, allocates ? file.size() : 0));
}

void CacheDriver::sync(Descriptor& descriptor) {
  File& file = *descriptor.file;
  const auto synced =
      daemon_.call([&](const auto& reply) { cache().sync(descriptor.opened.handle, reply); });
  if (!changes(synced, file) || !descriptor.writes()) return;
  if (descriptor.has_changed && file.names > 0) file.counted = file.size();
  if (file.progress == Progress::kUnfinished) {
    const bool finishes = descriptor.has_changed && (setup_.names & (kAtomic | kShare)) == 0;
    file.progress = finishes ? Progress::kFinished : Progress::kEither;
  }
  note_sync();
}

void CacheDriver::close(Descriptor& descriptor, bool is_killed) {
  using State = Descriptor::State;
  stop_waiting(descriptor);
  if (descriptor.state == State::kClosed) return;
  has_acted_ = true;
  const Descriptor closed = descriptor;
  File& file = *closed.file;
  detach(descriptor);
  if (closed.state == State::kFolder) cache().release_directory(closed.opened.handle);
  if (closed.state != State::kFile) return;

  const cache::Caller who = caller(closed.process);
  const auto flush = [&](const auto& reply) { cache().flush(closed.opened.handle, who, reply); };
  if (is_killed && closed.writes()) {
    const bool may_be_atomic = (setup_.names & (kAtomic | kShare)) != 0;
    file.is_lost |= file.progress != Progress::kFinished || may_be_atomic;
  }
  const bool is_flushed = !closed.opened.may_fail_at_close || changes(daemon_.call(flush), file);
  const bool is_final = is_flushed && closed.writes() && !is_killed && who.thread != 0 &&
                        !daemon_.processes().writes_to(who.thread, file.number);
  if (is_final && file.is_rejected) fault("close() of a rejected file gives 0", "to its opener");
  if (is_final && file.names > 0) {
    file.counted = file.size();
    file.is_new = false;
  }
  const bool may_not_reject = watches_ && is_flushed && (is_final || file.writers == 0);
  const std::uint64_t rejections = may_not_reject ? census_->stats.counters.rejections : 0;
  cache().release(closed.opened.handle);
  cache().end_iteration();
  if (may_not_reject && who.thread != 0 && !is_killed &&
      daemon_.stats().counters.rejections != rejections) {
    fault("close() gives 0 for a file that is then rejected", "at its release");
  }
  if (!closed.writes() || file.writers > 0) return;
  if (file.progress != Progress::kFinished) {
    model_.note_change(file);
    file.is_lost |= who.thread == 0;  // its close() cannot be told from one in passing
  }
  file.progress = Progress::kFinished;
}

void CacheDriver::stop_waiting(Descriptor& descriptor) {
  take_answers();
  if (descriptor.state != Descriptor::State::kWaiting) return;
  daemon_.processes().dying = pids_[descriptor.process];
  cache().interrupt(descriptor.ticket);
  daemon_.settle();
  take_answers();
  if (descriptor.state == Descriptor::State::kWaiting) {
    fault("an open that waits cannot be interrupted", "by a signal that kills");
  }
  daemon_.processes().dying = 0;
}

Result<std::string> CacheDriver::read(cache::HandleId handle) {
  return daemon_.call<Pieces, std::string>(
      [&](const auto& reply) { cache().read(handle, 0, 1U << 20U, reply); },
      [](const Result<Pieces>& pieces) { return pieces.map(joined); });
}

void CacheDriver::check_contents(const Descriptor& descriptor) {
  const File& file = *descriptor.file;
  const Result<std::string> bytes = read(descriptor.opened.handle);
  if (works(bytes, &file) && !file.is_lost && *bytes != file.contents) {
    fault("the bytes read are not those written", "{} and {}", bytes->size(), file.size());
  }
}

}  // namespace lrufs::crossings
