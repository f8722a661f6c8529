#include "policy/simulation.h"

#include <vector>

namespace lrufs::policy {
namespace {

constexpr std::size_t kSimulatedGhosts = 16384;

}  // namespace

Simulation::Simulation(Policy policy) : replacement_(Replacement::make(policy, kSimulatedGhosts)) {}

bool Simulation::request(PathHash path, std::uint64_t size) {
  const auto found = files_.find(path);
  const bool is_hit = found != files_.end();
  File file = is_hit ? found->second : File{.tier = replacement_->first_tier()};
  const std::uint64_t oldest = main_.paths.empty() ? 0 : main_.paths.begin()->first;
  if (file.tier == Tier::kProbation && file.use != last_use_ &&
      replacement_->earns_main({path, file.use, oldest, last_use_})) {
    file.tier = Tier::kMain;
  }
  remove(path);
  if (size > limits_.max_size) return is_hit;
  add(path, {size, ++last_use_, file.tier});
  while (rebalance() || evict()) {
  }
  return is_hit;
}

void Simulation::remove(PathHash path) {
  const auto found = files_.find(path);
  if (found == files_.end()) return;
  Queue& queue = queue_of(found->second.tier);
  queue.paths.erase(found->second.use);
  queue.usage -= {found->second.size, 1};
  files_.erase(found);
}

void Simulation::remove_above(PathHash highest) {
  std::vector<PathHash> paths;
  for (const auto& [path, file] : files_) {
    if (path > highest) paths.push_back(path);
  }
  for (const PathHash path : paths) remove(path);
}

void Simulation::add(PathHash path, const File& file) {
  files_[path] = file;
  Queue& queue = queue_of(file.tier);
  queue.paths.emplace_hint(queue.paths.end(), file.use, path);
  queue.usage += {file.size, 1};
}

void Simulation::move_oldest(Tier from, Tier to) {
  const PathHash path = queue_of(from).paths.begin()->second;
  const File file = files_.at(path);
  remove(path);
  add(path, {file.size, file.use, to});
}

bool Simulation::rebalance() {
  if (!main_.paths.empty() && replacement_->is_overfull(occupancy())) {
    move_oldest(Tier::kMain, Tier::kProbation);
    return true;
  }
  if (probation_.paths.empty()) return false;
  const File& oldest = files_.at(probation_.paths.begin()->second);
  if (!replacement_->has_room(occupancy(), {oldest.size, 1})) return false;
  move_oldest(Tier::kProbation, Tier::kMain);
  return true;
}

// The file that was just requested is open, as it were, and goes last.
bool Simulation::evict() {
  if (main_.usage.bytes + probation_.usage.bytes <= limits_.max_size &&
      files_.size() <= limits_.max_entries) {
    return false;
  }
  const bool has_older = !probation_.paths.empty() && probation_.paths.begin()->first != last_use_;
  const PathHash path =
      (has_older || main_.paths.empty() ? probation_ : main_).paths.begin()->second;
  const File& file = files_.at(path);
  replacement_->evicting(occupancy(), {path, file.use, file.tier, {file.size, 1}});
  remove(path);
  return true;
}

}  // namespace lrufs::policy
