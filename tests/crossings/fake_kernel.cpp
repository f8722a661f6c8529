#include "tests/crossings/fake_kernel.h"

#include <sys/stat.h>

namespace lrufs::crossings {

FakeKernel::FakeKernel() : root_(&inodes_[store::kRootInode]) {
  *root_ = {.number = store::kRootInode, .attributes = {.mode = S_IFDIR | 0777}, .references = 1};
}

FakeKernel::Inode& FakeKernel::take(const cache::NodeInfo& info) {
  Inode& inode = inodes_[info.number];
  inode.number = info.number;
  inode.attributes = info.attributes;
  ++inode.lookups;
  if (inode.references == 0) unused_.push_back(info.number);
  return inode;
}

void FakeKernel::release(Inode& inode) {
  if (--inode.references == 0) unused_.push_back(inode.number);
}

FakeKernel::Inode* FakeKernel::cached(const Inode& folder, std::string_view name) {
  const auto found = folder.names.find(name);
  return found != folder.names.end() ? found->second : nullptr;
}

void FakeKernel::add_name(Inode& folder, std::string_view name, Inode& inode) {
  if (cached(folder, name) == &inode) return;
  drop_name(folder, name);
  hold(inode);
  folder.names.emplace(name, &inode);
}

void FakeKernel::drop_name(Inode& folder, std::string_view name) {
  const auto found = folder.names.find(name);
  if (found == folder.names.end()) return;
  Inode& inode = *folder.names.extract(found).mapped();
  drop_names_in(inode);
  release(inode);
}

void FakeKernel::swap_names(Inode& from, std::string_view name, Inode& to,
                            std::string_view new_name) {
  auto source = from.names.extract(std::string(name));
  auto target = to.names.extract(std::string(new_name));
  if (source) to.names.emplace(new_name, source.mapped());
  if (target) from.names.emplace(name, target.mapped());
}

void FakeKernel::drop_names_in(Inode& folder) {
  while (!folder.names.empty()) drop_name(folder, folder.names.begin()->first);
}

void FakeKernel::catch_up(cache::Cache& cache) {
  take_notices();
  while (!unused_.empty()) {
    const auto found = inodes_.find(unused_.back());
    unused_.pop_back();
    if (found == inodes_.end() || found->second.references > 0) continue;
    drop_names_in(found->second);
    if (found->second.lookups > 0) cache.forget(found->first, found->second.lookups);
    inodes_.erase(found);
    cache.end_iteration();
  }
}

void FakeKernel::take_notices() {
  while (!notices_.empty()) {
    const std::function<void()> notice = std::move(notices_.front());
    notices_.pop_front();
    notice();
  }
}

void FakeKernel::renew(InodeNumber number) {
  if (const auto found = inodes_.find(number); found != inodes_.end()) found->second.lookups = 0;
}

void FakeKernel::invalidate_name(InodeNumber parent, std::string_view name) {
  notices_.emplace_back([this, parent, text = std::string(name)] {
    if (const auto found = inodes_.find(parent); found != inodes_.end()) {
      drop_name(found->second, text);
    }
  });
}

void FakeKernel::after_invalidations(std::function<void()> done) {
  notices_.push_back(std::move(done));
}

}  // namespace lrufs::crossings
