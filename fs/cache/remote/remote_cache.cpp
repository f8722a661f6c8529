#include "fs/cache/remote/remote_cache.h"

#include <poll.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <thread>

#include "fs/cache/remote/fetched_nodes.h"

namespace lrufs::cache {
namespace {

constexpr std::chrono::seconds kUploadsAtUnmount{20};

// Time for a nearby server to refuse the keys, and too little to notice if it is silent.
constexpr std::chrono::milliseconds kAnswerAtMount{250};

}  // namespace

RemoteCache::RemoteCache(Parts& parts, std::unique_ptr<remote::Tier> tier)
    : parts_(parts),
      downloads_(parts, *tier),
      placeholders_(parts, downloads_, failures_),
      prefetcher_(parts, downloads_, placeholders_, removed_),
      uploads_(parts, *tier),
      tier_(std::move(tier)) {
  parts.events.leaving = [this](const Link& link) { note_removal(link); };
  if (parts.config.remote->read_only) return;
  parts.events.written = [this](const Node& node) { uploads_.send_file(node); };
  parts.events.mode_changed = parts.events.written;
  parts.events.named = [this](const Link& link) { uploads_.send(link); };
}

RemoteCache::~RemoteCache() = default;

void RemoteCache::lookup(Place place, Found found) {
  const auto sought = sought_at(place);
  if (!sought) return found(nullptr);
  if (Node* known = placeholders_.at(place); known != nullptr && downloads_.has(*known)) {
    return found(known);
  }
  Lookup lookup{&place.parent, std::string(place.name), path_of(place.parent, place.name),
                std::move(found)};
  if (failures_.is_recent(lookup.path)) return answer(lookup, {});
  if (const auto known = tier_->recall(lookup.path, *sought)) return answer(lookup, *known);

  const auto waiting = lookups_.insert(lookups_.end(), std::move(lookup));
  tier_->lookup(waiting->path, *sought, [this, waiting](const remote::Answer& result) {
    parts_.loop.post([this, waiting, result] {
      answer(*waiting, result);
      lookups_.erase(waiting);
    });
  });
}

bool RemoteCache::remove(Place place) {
  if (!placeholders_.withdraw(place)) return false;
  keep_absent(place);
  return true;
}

const Node* RemoteCache::needed_for(const Name& from, const Name& to, Rename how) const {
  const auto placeholder_at = [this](const Name& name) {
    Node* parent = parts_.tree.find(name.parent);
    return parent != nullptr ? placeholders_.at({*parent, name.name}) : nullptr;
  };
  const Node* source = placeholder_at(from);
  return source == nullptr && how == Rename::kExchange ? placeholder_at(to) : source;
}

void RemoteCache::finish_uploads() {
  const std::uint64_t dropped = tier_->status().uploads.dropped;
  std::atomic<bool> finished = false;
  const std::jthread waiter([&] {
    tier_->finish_uploads(remote::Clock::now() + kUploadsAtUnmount);
    finished = true;
    parts_.loop.wake();
  });
  while (!finished) {
    pollfd source{parts_.loop.wake_fd(), POLLIN, 0};
    ::poll(&source, 1, -1);
    parts_.loop.woken();
    parts_.loop.run_ready();
  }
  const remote::UploadCounts left = tier_->status().uploads;
  if (const std::uint64_t lost = left.queued + left.dropped - dropped; lost > 0) {
    spdlog::warn("shared tier: unmounted without uploading {} files", lost);
  }
}

void RemoteCache::close() {
  finish_uploads();
  parts_.loop.close();
  tier_->stop();
  for (const Lookup& lookup : std::exchange(lookups_, {})) lookup.found(nullptr);
}

std::string RemoteCache::suspend() {
  std::string state = checkpoint();
  records::append(state, saved::Remote{stats(), tier_->queued_uploads()});
  prefetcher_.save(state);
  parts_.loop.close();
  tier_->stop();
  return state;
}

std::string RemoteCache::checkpoint() const {
  std::string state;
  removed_.save(state);
  return state;
}

void RemoteCache::restore(std::string_view state) {
  removed_.restore(state);
  prefetcher_.restore(state);
  records::each<saved::Remote>(state, [&](const saved::Remote& remote) {
    inherited_ = remote.stats;
    for (const std::string& path : remote.uploads) {
      if (Node* node = parts_.tree.find(path)) parts_.events.written(*node);
    }
  });
}

RemoteStats RemoteCache::stats() const {
  remote::Status status = tier_->status();
  return {.url = parts_.config.remote->url,
          .hits = inherited_.hits + placeholders_.hits() + prefetcher_.hits(),
          .uploads = inherited_.uploads + status.uploads.done,
          .errors = inherited_.errors + status.errors,
          .dropped = inherited_.dropped + status.uploads.dropped,
          .queued = status.uploads.queued,
          .warning = std::move(status.warning)};
}

std::string RemoteCache::first_warning() const {
  if (tier_->await_first_answer(remote::Clock::now() + kAnswerAtMount)) {
    return tier_->status().warning;
  }
  return "the server has not answered yet; 'lrufs stats' will tell if anything is wrong";
}

// Most removed files are temporary ones, which could not be fetched anyway.
void RemoteCache::note_removal(const Link& link) {
  const Place place{*link.parent, link.name()};
  const auto sought = sought_at(place);
  if (sought == remote::Sought::kFileOrDirectory || (sought && link.node->is_directory())) {
    keep_absent(place);
  }
}

void RemoteCache::keep_absent(Place place) {
  removed_.add(hash_of(place));
  parts_.journal.add(saved::RemovedName{hash_of(place)});
}

std::optional<remote::Sought> RemoteCache::sought_at(Place place) const {
  if (place.parent.directory().role().in_group || place.parent.directory().role().kept ||
      removed_.has(hash_of(place))) {
    return std::nullopt;
  }
  const policy::Rules& rules = parts_.rules;
  if (is_shared_name(rules, place)) return remote::Sought::kFileOrDirectory;
  const auto inside = rules.directory(place.parent.directory().role().scope, place.name);
  // The default rules match at any depth, so any other directory may lead to a shared file.
  if (inside.group || inside.keep) return std::nullopt;
  return remote::Sought::kDirectory;
}

// The cache has gone on meanwhile, so the name may be here by now, or its directory gone.
void RemoteCache::answer(const Lookup& lookup, const remote::Answer& answer) {
  const Place place{*lookup.parent, lookup.name};
  const auto link = parts_.names.lookup(place);
  if (link && *link != nullptr) return lookup.found((*link)->node);
  const bool is_current = link && path_of(place.parent, place.name) == lookup.path;
  const NodeRef node = node_for(place, is_current ? answer : remote::Answer{});
  lookup.found(node.get());
  if (node) placeholders_.review(*node);
}

NodeRef RemoteCache::node_for(Place place, const remote::Answer& answer) {
  using Kind = remote::Answer::Kind;
  if (answer.kind == Kind::kFile) return placeholders_.add(place, answer.file);
  placeholders_.withdraw(place);
  if (answer.kind != Kind::kDirectory || !parts_.admission.is_open(store::Change::kMetadata)) {
    return nullptr;
  }

  return add_fetched_directory(parts_, place);
}

}  // namespace lrufs::cache
