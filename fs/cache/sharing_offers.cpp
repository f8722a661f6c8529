#include "fs/cache/sharing_offers.h"

#include <fcntl.h>

#include "fs/cache/clock.h"

namespace lrufs::cache {
namespace {

constexpr std::chrono::seconds kFailuresLast{5};
constexpr std::chrono::milliseconds kWaiterCheck{100};
constexpr std::chrono::milliseconds kLongestLockedWait{700};
constexpr std::size_t kMostDamaged = 4096;

policy::Usage usage_of_file(std::uint64_t size) {
  return {.bytes = size, .entries = 1, .inodes = 1};
}

}  // namespace

Offers::Offers(const Parts& parts)
    : parts_(parts),
      forgive_timer_(parts.loop, [this] { forgive_failures(); }),
      waiter_timer_(parts.loop, [this] { release_waiters(); }) {}

NodeRef Offers::offer(Place place, const remote::FileInfo& file) {
  const mode_t mode = S_IFREG | file.mode;
  if (const Offer* old = find(place); old != nullptr && stands(*old)) {
    const store::Attributes& known = old->node->attributes;
    const bool is_same = old->version == file.version && known.size == file.size;
    if (old->twin != nullptr || is_same) return old->node;
  }
  withdraw(place);
  std::string path = path_of(place.parent, place.name);
  if (!fits(place, file.size) || failed_.contains(path)) return nullptr;
  if (const auto bad = damaged_.find(path); bad != damaged_.end() && bad->second == file.version) {
    return nullptr;
  }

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

bool Offers::is_downloading(const Node& node) const {
  return offers_.at(node.number).twin != nullptr;
}

bool Offers::withdraw(Place place) {
  Offer* offer = find(place);
  if (offer == nullptr) return false;
  const bool stood = stands(*offer);
  unlist(*offer);
  if (offer->twin == nullptr) discard(*offer);
  return stood;
}

void Offers::review(const Node& node) {
  if (!node.remote || node.known) return;
  if (Offer& offer = offers_.at(node.number); offer.twin == nullptr) discard(offer);
}

void Offers::take_up(const Node& node, Need need, const Caller& caller, Done done) {
  Offer& offer = offers_.at(node.number);
  offer.waiters.push_back({caller.thread, std::move(done)});
  if (need == Need::kValueSoon)
    offer.waiters.back().deadline = Loop::Clock::now() + kLongestLockedWait;
  if (offer.twin != nullptr) return;
  if (need == Need::kName) offer.node->attributes.size = 0;
  if (!stands(offer) || !fits(offer.place(), node.bytes())) return discard(offer);
  if (need == Need::kName) return adopt(offer);
  download(offer);
}

void Offers::cancel_downloads() {
  in_line_.clear();
  while (!downloading_.empty()) {
    Offer& offer = **downloading_.begin();
    for (const Waiter& waiter : std::exchange(offer.waiters, {})) waiter.done(fail(EIO));
    unlist(offer);
    close_twin(offer);
  }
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

void Offers::download(Offer& offer) {
  const NodeRef twin = Node::make(offer.node->number, {.mode = S_IFREG});
  parts_.files.open(*twin, O_WRONLY | O_TRUNC, {},
                    [&](const Result<Handle*>& handle) { offer.twin = handle.value(); });
  downloading_.insert(&offer);
  waiter_timer_.set(kWaiterCheck);
  in_line_.push_back(&offer);
  start_downloads();
}

// Uncounted bytes evict once they pass the entry limit. Downloads keep to half of that together, so
// that they evict nothing before they are verified, and leave room for local writers.
void Offers::start_downloads() {
  while (!in_line_.empty()) {
    Offer& offer = *in_line_.front();
    const std::uint64_t allowed = parts_.ledger.budget().limits.entry_limit() / 2;
    if (bytes_under_way_ > 0 && bytes_under_way_ + offer.node->bytes() > allowed) return;
    in_line_.pop_front();
    bytes_under_way_ += offer.node->bytes();
    parts_.tier.download(
        offer.path, offer.node->bytes(),
        [this, &offer](std::string_view bytes) -> Result<> {
          const auto written =
              parts_.loop.await([&](const Done& done) { write_piece(offer, bytes, done); });
          return written ? written : fail(ECANCELED);
        },
        [this, &offer](const Result<>& outcome) {
          parts_.loop.post([this, &offer, outcome] { end_download(offer, outcome); });
        });
  }
}

void Offers::write_piece(Offer& offer, std::string_view bytes, const Done& done) {
  if (!stands(offer)) return done(fail(ECANCELED));
  parts_.contents.write(*offer.twin, {}, offer.twin->node->bytes(), bytes, done);
}

void Offers::end_download(Offer& offer, const Result<>& outcome) {
  if (offer.twin == nullptr) return;  // it was cancelled
  Node& twin = *offer.twin->node;
  const bool is_whole = outcome && twin.open_file()->failure == 0;
  if (is_whole) {
    parts_.store.finish(twin.number);
    twin.has_contents = false;
    offer.node->has_contents = true;
  }
  close_twin(offer);
  bytes_under_way_ -= offer.node->bytes();
  start_downloads();

  if (!stands(offer)) return discard(offer);
  if (is_whole && fits(offer.place(), offer.node->bytes())) {
    ++downloads_;
    return adopt(offer);
  }
  note_failure(offer, outcome ? ENOSPC : outcome.error().code);
  discard(offer);
}

void Offers::note_failure(const Offer& offer, int code) {
  if (code == EBADMSG) {
    if (damaged_.size() >= kMostDamaged) damaged_.clear();
    damaged_[offer.path] = offer.version;
  } else if (code != ESTALE) {  // an object that was replaced is worth the second look
    failed_[offer.path] = Loop::Clock::now();
    forgive_timer_.set(kFailuresLast);
  }
}

void Offers::close_twin(Offer& offer) {
  offer.twin->node->open_file()->abandoned = true;  // so that its release is no put
  parts_.files.release(*std::exchange(offer.twin, nullptr));
  downloading_.erase(&offer);
}

void Offers::forgive_failures() {
  const auto cutoff = Loop::Clock::now() - kFailuresLast;
  absl::erase_if(failed_, [&](const auto& failure) { return failure.second <= cutoff; });
  if (!failed_.empty()) forgive_timer_.set(kFailuresLast / 5);
}

void Offers::adopt(Offer& offer) {
  parts_.names.add(offer.place(), *offer.node, {});
  parts_.kernel.forget_attributes(*offer.parent);
  {
    const Ledger::Hold hold(parts_.ledger, *offer.node);
    parts_.evictor.settle();
    conclude(offer);
  }
  parts_.evictor.settle();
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

// The kernel reports only a waiter's first signal, and tools do not expect EINTR from open() for
// one that they handle. So a signal ends the wait only if it kills.
void Offers::release_waiters() {
  for (Offer* offer : downloading_) {
    std::erase_if(offer->waiters, [](const Waiter& waiter) {
      const bool is_late = Loop::Clock::now() > waiter.deadline;
      if (!is_late && !is_being_killed(waiter.thread)) return false;
      waiter.done(fail(is_late ? EXDEV : EINTR));
      return true;
    });
  }
  if (!downloading_.empty()) waiter_timer_.set(kWaiterCheck);
}

}  // namespace lrufs::cache
