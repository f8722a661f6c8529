#include "fs/cache/remote/placeholders.h"

#include "fs/cache/remote/fetched_nodes.h"

namespace lrufs::cache {
namespace {

constexpr std::chrono::milliseconds kDownloadsCheck{100};
constexpr std::chrono::milliseconds kLongestLockedWait{700};

}  // namespace

Placeholders::Placeholders(Parts& parts, Downloads& downloads, FailedDownloads& failures)
    : parts_(parts),
      downloads_(downloads),
      failures_(failures),
      check_timer_(parts.loop, [this] { check_downloads(); }) {}

NodeRef Placeholders::add(Place place, const remote::FileInfo& file) {
  if (const Placeholder* old = find(place); old != nullptr && is_current(*old)) {
    const bool is_same = old->version == file.version && old->node->bytes() == file.size;
    if (is_downloading(*old) || is_same) return old->node;
  }
  withdraw(place);
  std::string path = path_of(place.parent, place.name);
  if (!fits(place, file.size) || failures_.is_damaged(path, file.version)) return nullptr;

  NodeRef node = make_file_to_fetch(parts_, fetched_metadata(place.parent, file.mode), file.size);
  Placeholder& placeholder = placeholders_[node->number];
  placeholder = {node, &place.parent, std::string(place.name), std::move(path), file.version};
  by_place_[{&place.parent, placeholder.name}] = &placeholder;
  return node;
}

Node* Placeholders::at(Place place) const {
  const Placeholder* placeholder = find(place);
  return placeholder != nullptr && is_current(*placeholder) ? placeholder->node.get() : nullptr;
}

bool Placeholders::withdraw(Place place) {
  Placeholder* placeholder = find(place);
  if (placeholder == nullptr) return false;
  const bool was_current = is_current(*placeholder);
  unlist(*placeholder);
  if (!is_downloading(*placeholder)) discard(*placeholder);
  return was_current;
}

void Placeholders::review(const Node& node) {
  if (!node.is(FileState::kRemote) || node.known) return;
  Placeholder& placeholder = placeholders_.at(node.number);
  if (!is_downloading(placeholder)) discard(placeholder);
}

void Placeholders::fetch(const Node& node, Need need, const Caller& caller, Done done) {
  Placeholder& placeholder = placeholders_.at(node.number);
  // A reader that went ahead of the one who empties the file would take that for its value.
  const auto position =
      need == Need::kName ? placeholder.waiters.begin() : placeholder.waiters.end();
  placeholder.waiters.insert(position, {need, caller.thread, std::move(done)});
  if (is_downloading(placeholder)) {
    if (need == Need::kName) downloads_.cancel(node);
  } else if (need != Need::kName && is_current(placeholder) &&
             fits(placeholder.place(), node.bytes())) {
    download(placeholder);
  } else {
    decide(placeholder, fail(ECANCELED));
  }
}

void Placeholders::cancel_downloads() {
  for (auto& [number, placeholder] : placeholders_) {
    for (const Waiter& waiter : std::exchange(placeholder.waiters, {})) waiter.done(fail(EIO));
  }
  downloads_.cancel_all();
}

Placeholders::Placeholder* Placeholders::find(Place place) const {
  const auto found = by_place_.find({&place.parent, place.name});
  return found != by_place_.end() ? found->second : nullptr;
}

bool Placeholders::fits(Place place, std::uint64_t size) const {
  return !parts_.limits.new_file(place, size);
}

// A local file outranks a placeholder, and a placeholder does not move with its directory.
bool Placeholders::is_current(const Placeholder& placeholder) const {
  const auto link = parts_.names.lookup(placeholder.place());
  return !placeholder.withdrawn && link && *link == nullptr &&
         path_of(*placeholder.parent, placeholder.name) == placeholder.path;
}

bool Placeholders::is_downloading(const Placeholder& placeholder) const {
  return downloads_.has(*placeholder.node);
}

void Placeholders::download(Placeholder& placeholder) {
  downloads_.add(*placeholder.node, placeholder.path, remote::Urgency::kAwaited,
                 [this, &placeholder](const Result<remote::FileInfo>& outcome) {
                   decide(placeholder, outcome.map([](const remote::FileInfo& /*file*/) {}));
                 });
  check_timer_.set(kDownloadsCheck);
}

// The kernel reports only a waiter's first signal, and tools do not expect EINTR from open() for
// one that they handle. So a signal ends the wait only if it kills.
void Placeholders::check_downloads() {
  const auto gives_up = [this](const Waiter& waiter) {
    const bool is_late = EventLoop::Clock::now() - waiter.since > kLongestLockedWait;
    if (is_late && waiter.need == Need::kValueSoon) {
      waiter.done(fail(EXDEV));
    } else if (is_late && waiter.need == Need::kValueIfSoon) {
      waiter.done({});
    } else if (parts_.processes.is_being_killed(waiter.thread)) {
      waiter.done(fail(EINTR));
    } else {
      return false;
    }
    return true;
  };
  for (const InodeNumber number : downloads_.numbers()) {
    const auto found = placeholders_.find(number);
    if (found == placeholders_.end()) continue;
    check_timer_.set(kDownloadsCheck);
    Placeholder& placeholder = found->second;
    std::erase_if(placeholder.waiters, gives_up);
    if (!is_current(placeholder)) downloads_.cancel(*placeholder.node);
  }
}

void Placeholders::decide(Placeholder& placeholder, const Result<>& download) {
  if (!is_current(placeholder)) return discard(placeholder);
  if (placeholder.is_overwritten())
    parts_.entries.edit(*placeholder.node, [](NodeFacts& facts) { facts.size = 0; });
  if ((download || placeholder.is_overwritten()) &&
      fits(placeholder.place(), placeholder.node->bytes())) {
    if (download) ++hits_;
    return adopt(placeholder);
  }
  failures_.add(placeholder.path, placeholder.version, download ? ENOSPC : download.error().code);
  discard(placeholder);
}

void Placeholders::adopt(Placeholder& placeholder) {
  add_fetched(parts_, placeholder.place(), *placeholder.node);
  if (placeholder.is_overwritten() && !has_trait(*placeholder.node, Link::kAtomic)) {
    refuse_readers(placeholder);
  }
  const Entries::InUse until_opened(parts_.entries, *placeholder.node);
  end(placeholder);
}

// Nothing would make them wait for the new value, so they would take the empty file for it.
void Placeholders::refuse_readers(Placeholder& placeholder) {
  std::erase_if(placeholder.waiters, [](const Waiter& waiter) {
    if (waiter.need == Need::kValue) waiter.done(fail(ENOENT));
    return waiter.need == Need::kValue;
  });
}

void Placeholders::discard(Placeholder& placeholder) {
  parts_.entries.edit(*placeholder.node, [](NodeFacts& facts) {
    facts.evicted = true;
    facts.apply(FileEvent::kFetched);
  });
  parts_.tree.collect(*placeholder.node);
  end(placeholder);
}

void Placeholders::end(Placeholder& placeholder) {
  unlist(placeholder);
  const auto ended = placeholders_.extract(placeholder.node->number);
  for (const Waiter& waiter : placeholder.waiters) waiter.done({});
}

void Placeholders::unlist(Placeholder& placeholder) {
  if (std::exchange(placeholder.withdrawn, true)) return;
  by_place_.erase({placeholder.parent.get(), placeholder.name});
}

}  // namespace lrufs::cache
