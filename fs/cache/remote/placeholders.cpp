#include "fs/cache/remote/placeholders.h"

#include "fs/util/clock.h"

namespace lrufs::cache {
namespace {

constexpr std::chrono::milliseconds kDownloadsCheck{100};
constexpr std::chrono::milliseconds kLongestLockedWait{700};

policy::Usage usage_of_file(std::uint64_t size) {
  return {.bytes = size, .entries = 1, .inodes = 1};
}

}  // namespace

Offers::Offers(const Parts& parts)
    : parts_(parts), check_timer_(parts.loop, [this] { check_downloads(); }) {}

NodeRef Offers::offer(Place place, const remote::FileInfo& file) {
  const mode_t mode = S_IFREG | file.mode;
  if (const Offer* old = find(place); old != nullptr && stands(*old)) {
    const store::Attributes& known = old->node->attributes;
    const bool is_same = old->version == file.version && known.size == file.size;
    if (is_downloading(*old) || is_same) return old->node;
  }
  withdraw(place);
  std::string path = path_of(place.parent, place.name);
  if (!fits(place, file.size) || parts_.failures.is_damaged(path, file.version)) return nullptr;

  // Owning it would let whoever can merely look into a directory change the file.
  const store::Attributes& parent = place.parent.attributes;
  const Timestamp time = now();
  NodeRef node = Node::make(parts_.store.new_inode(),
                            {file.size, time, time, time, mode, parent.uid, parent.gid});
  node->remote = true;
  Offer& offer = offers_[node->number];
  offer = {node, &place.parent, std::string(place.name), std::move(path), file.version};
  by_place_[{&place.parent, offer.name}] = &offer;
  return node;
}

Node* Offers::at(Place place) const {
  const Offer* offer = find(place);
  return offer != nullptr && stands(*offer) ? offer->node.get() : nullptr;
}

bool Offers::withdraw(Place place) {
  Offer* offer = find(place);
  if (offer == nullptr) return false;
  const bool stood = stands(*offer);
  unlist(*offer);
  if (!is_downloading(*offer)) discard(*offer);
  return stood;
}

void Offers::review(const Node& node) {
  if (!node.remote || node.known) return;
  if (Offer& offer = offers_.at(node.number); !is_downloading(offer)) discard(offer);
}

void Offers::take_up(const Node& node, Need need, const Caller& caller, Done done) {
  Offer& offer = offers_.at(node.number);
  // A reader that went ahead of the one who empties the file would take that for its value.
  const auto turn = need == Need::kName ? offer.waiters.begin() : offer.waiters.end();
  offer.waiters.insert(turn, {need, caller.thread, std::move(done)});
  if (is_downloading(offer)) {
    if (need == Need::kName) parts_.downloads.call_off(node);
  } else if (need != Need::kName && stands(offer) && fits(offer.place(), node.bytes())) {
    download(offer);
  } else {
    decide(offer, fail(ECANCELED));
  }
}

void Offers::cancel_downloads() {
  for (auto& [number, offer] : offers_) {
    for (const Waiter& waiter : std::exchange(offer.waiters, {})) waiter.done(fail(EIO));
  }
  parts_.downloads.cancel_all();
}

Offers::Offer* Offers::find(Place place) const {
  const auto found = by_place_.find({&place.parent, place.name});
  return found != by_place_.end() ? found->second : nullptr;
}

bool Offers::fits(Place place, std::uint64_t size) const {
  const policy::Budget& budget = parts_.ledger.budget();
  const Entry* stem = parts_.grouper.entry_at(place.parent, place.name);
  return budget.allows_entry(stem != nullptr ? stem->bytes : 0, size) &&
         !budget.obstacle_to(usage_of_file(size));
}

// A local file outranks an offer, and an offer does not move with its directory.
bool Offers::stands(const Offer& offer) const {
  const auto link = Names::lookup(offer.place());
  return !offer.withdrawn && link && *link == nullptr &&
         path_of(*offer.parent, offer.name) == offer.path;
}

bool Offers::is_downloading(const Offer& offer) const {
  return parts_.downloads.has(*offer.node);
}

void Offers::download(Offer& offer) {
  parts_.downloads.add(*offer.node, offer.path,
                       [this, &offer](const Result<>& outcome) { decide(offer, outcome); });
  check_timer_.set(kDownloadsCheck);
}

// The kernel reports only a waiter's first signal, and tools do not expect EINTR from open() for
// one that they handle. So a signal ends the wait only if it kills.
void Offers::check_downloads() {
  const auto gives_up = [](const Waiter& waiter) {
    const bool is_late = Loop::Clock::now() - waiter.since > kLongestLockedWait;
    if (is_late && waiter.need == Need::kValueSoon) {
      waiter.done(fail(EXDEV));
    } else if (is_late && waiter.need == Need::kValueIfSoon) {
      waiter.done({});
    } else if (is_being_killed(waiter.thread)) {
      waiter.done(fail(EINTR));
    } else {
      return false;
    }
    return true;
  };
  for (const InodeNumber number : parts_.downloads.numbers()) {
    check_timer_.set(kDownloadsCheck);
    Offer& offer = offers_.at(number);
    std::erase_if(offer.waiters, gives_up);
    if (!stands(offer)) parts_.downloads.call_off(*offer.node);
  }
}

void Offers::decide(Offer& offer, const Result<>& download) {
  if (!stands(offer)) return discard(offer);
  if (offer.is_overwritten()) offer.node->attributes.size = 0;
  if ((download || offer.is_overwritten()) && fits(offer.place(), offer.node->bytes())) {
    if (download) ++hits_;
    return adopt(offer);
  }
  parts_.failures.add(offer.path, offer.version, download ? ENOSPC : download.error().code);
  discard(offer);
}

void Offers::adopt(Offer& offer) {
  parts_.names.add(offer.place(), *offer.node, {});
  parts_.kernel.forget_attributes(*offer.parent);
  if (offer.is_overwritten() && !offer.node->atomic) turn_readers_away(offer);
  {
    const Ledger::Hold hold(parts_.ledger, *offer.node);
    parts_.evictor.settle();
    conclude(offer);
  }
  parts_.evictor.settle();
}

// Nothing would make them wait for the new value, so they would take the empty file for it.
void Offers::turn_readers_away(Offer& offer) {
  std::erase_if(offer.waiters, [](const Waiter& waiter) {
    if (waiter.need == Need::kValue) waiter.done(fail(ENOENT));
    return waiter.need == Need::kValue;
  });
}

void Offers::discard(Offer& offer) {
  offer.node->evicted = true;
  parts_.tree.let_go(*offer.node);
  conclude(offer);
}

void Offers::conclude(Offer& offer) {
  unlist(offer);
  const auto ended = offers_.extract(offer.node->number);
  offer.node->remote = false;
  for (const Waiter& waiter : offer.waiters) waiter.done({});
}

void Offers::unlist(Offer& offer) {
  if (!std::exchange(offer.withdrawn, true)) by_place_.erase({offer.parent.get(), offer.name});
}

}  // namespace lrufs::cache
