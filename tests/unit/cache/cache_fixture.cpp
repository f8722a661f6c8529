#include "tests/unit/cache/cache_fixture.h"

#include <poll.h>
#include <spdlog/spdlog.h>

#include <map>
#include <set>
#include <stdexcept>

#include "fs/cache/inspect/inspect.h"

namespace lrufs::cache {
namespace {

// Also for the containers inside it.
void expect_container_to_be_true(const Container& container,
                                 const std::map<const Container*, std::set<Item*>>& members) {
  Sums sums;
  std::vector<policy::Rank> expected;
  const auto found = members.find(&container);
  for (Item* item : found != members.end() ? found->second : std::set<Item*>()) {
    const Container* inner = as_container(*item);
    if (inner != nullptr) expect_container_to_be_true(*inner, members);
    sums.replace({}, share_of(*item));
    const Item* first = inner != nullptr ? inner->order().first() : nullptr;
    if (!is_entry(*item) && first == nullptr) continue;
    expected.push_back(item->rank());
    EXPECT_EQ(item->use(), is_entry(*item) ? last_use_of(*item) : first->use())
        << path_of(node_for(*item));
  }
  std::ranges::sort(expected);
  std::vector<policy::Rank> ranks;
  for (Item* item = container.order().first(); item != nullptr;
       item = container.order().after(*item)) {
    ranks.push_back(item->rank());
  }
  EXPECT_TRUE(ranks == expected) << "the order in " << path_of(node_for(container.item));
  if (const Directory* folder = as_directory(container.item)) {
    for (const Link* link : folder->children) {
      sums.kept_names += link->has(Link::kKept) && !link->has(Link::kTag) ? 1 : 0;
      sums.linked_names += link->node->facts->names > 1 ? 1 : 0;
      sums.parting_names += link->has(Link::kParting) ? 1 : 0;
    }
  }
  EXPECT_TRUE(container.sums() == sums) << "the sums of " << path_of(node_for(container.item));
  EXPECT_FALSE(container.is_leaving());
}

}  // namespace

CacheTest::CacheTest() {
  spdlog::set_level(spdlog::level::off);
  config.mount_point = "/cache";
  config.store.folder = scratch / "store";
}

CacheTest::~CacheTest() {
  if (cache) {
    EXPECT_TRUE(cache->close(Ending::kStopped));
  }
}

void CacheTest::open(const policy::LimitChanges& limits, const std::string& rules,
                     policy::DefaultRules defaults) {
  config.limits = limits;
  config.rules = {policy::normalize_rules(rules, "test").value(), defaults};
  reopen();
}

void CacheTest::reopen(std::string_view state) {
  if (cache) {
    EXPECT_TRUE(cache->close(Ending::kUnmounted));
  }
  cache.reset();
  auto opened = Cache::open(config, *this, {state});
  if (!opened) throw std::runtime_error(opened.error().message);
  cache = std::move(*opened);
  cache->start();
}

void CacheTest::reload() {
  const std::string state = std::exchange(cache, nullptr)->suspend().value();
  reopen(state);
}

void CacheTest::crash_and_reopen() {
  parts().writer.commit_all();
  const std::filesystem::path folder = *config.store.folder;
  const std::filesystem::path copy = scratch / "crashed";
  std::promise<void> synced;
  parts().writer.sync([&](const Result<>& /*result*/) { synced.set_value(); });
  synced.get_future().wait();
  std::filesystem::copy(folder, copy, std::filesystem::copy_options::recursive);
  EXPECT_TRUE(cache->close(Ending::kStopped));
  cache.reset();
  std::filesystem::remove_all(folder);
  std::filesystem::rename(copy, folder);
  reopen();
}

Result<Name> CacheTest::name_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string::npos) return Name{store::kRootInode, path};
  const std::string parent = path.substr(0, slash);
  if (!has(parent)) {
    if (auto made = make(parent, {.mode = S_IFDIR | 0755}); !made) return fail(made.error());
  }
  if (!has(parent) || !node(parent).is_directory()) return fail(ENOTDIR);
  return Name{node(parent).number, path.substr(slash + 1)};
}

Result<> CacheTest::make(const std::string& path, const NewNode& what) {
  return name_of(path)
      .and_then([&](const Name& name) {
        return await<NodeInfo>([&](const auto& reply) { cache->make(name, what, caller, reply); });
      })
      .map([&](const NodeInfo& made) { cache->forget(made.number, 1); });
}

Result<> CacheTest::symlink(const std::string& path, const std::string& target) {
  return make(path, {.mode = S_IFLNK | 0777, .target = target});
}

Result<Opened> CacheTest::open_file(const std::string& path, int flags) {
  if (has(path)) return node(path).is_file() ? open_node(node(path).number, flags) : fail(EISDIR);
  if ((flags & O_CREAT) == 0) return fail(ENOENT);
  Result<Opened> created = name_of(path).and_then([&](const Name& name) {
    return await<Opened>(
        [&](const auto& reply) { cache->create(name, 0644, flags, caller, reply); });
  });
  if (created) cache->forget(created->node.number, 1);
  return created;
}

Result<Opened> CacheTest::open_node(InodeNumber number, int flags) {
  return await<Opened>(
      [&](const auto& reply) { cache->open(number, flags, caller, reply, [](Ticket) {}); });
}

Result<> CacheTest::append(const Opened& file, std::size_t bytes) {
  const std::uint64_t end = parts().files.find(file.handle)->node->bytes();
  return await<void>([&](const auto& reply) {
    cache->write(file.handle, caller, end, std::string(bytes, 'x'), reply);
  });
}

Result<> CacheTest::close(const Opened& file) {
  Result<> flushed =
      await<void>([&](const auto& reply) { cache->flush(file.handle, caller, reply); });
  cache->release(file.handle);
  return flushed;
}

Result<> CacheTest::hit(const std::string& path) {
  return open_file(path, O_RDONLY).and_then([&](const Opened& file) { return close(file); });
}

Result<> CacheTest::put(const std::string& path, std::size_t bytes) {
  const auto file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  if (!file) return fail(file.error());
  const Result<> written = bytes > 0 ? append(*file, bytes) : Result<>();
  const Result<> closed = close(*file);
  return written ? closed : written;
}

Result<> CacheTest::rename(const std::string& from, const std::string& to, Rename how) {
  const auto target = name_of(to);
  if (!target) return fail(target.error());
  if (!has(from)) return fail(ENOENT);
  // What the kernel refuses by itself.
  if (to.starts_with(from + '/') || from.starts_with(to + '/')) return fail(EINVAL);
  if (how == Rename::kReplace && has(to) && node(to).is_directory() != node(from).is_directory()) {
    return fail(EISDIR);
  }
  return await<void>(
      [&](const auto& reply) { cache->rename(*name_of(from), *target, how, caller, reply); });
}

Result<> CacheTest::link(const std::string& from, const std::string& to) {
  const auto name = name_of(to);
  if (!name) return fail(name.error());
  if (!has(from) || node(from).is_directory()) return fail(EPERM);
  return await<NodeInfo>(
             [&](const auto& reply) { cache->link(node(from).number, *name, caller, reply); })
      .map([&](const NodeInfo& linked) { cache->forget(linked.number, 1); });
}

Result<> CacheTest::remove(const std::string& path) {
  if (!has(path)) return fail(ENOENT);
  return await<void>([&](const auto& reply) { cache->remove(*name_of(path), reply); });
}

void CacheTest::run_until(const std::function<bool()>& done) {
  EventLoop& loop = cache->loop();
  const auto deadline = EventLoop::Clock::now() + std::chrono::seconds(60);
  while (!done()) {
    if (EventLoop::Clock::now() > deadline) throw std::runtime_error("the cache never answered");
    tick();
    const bool is_due =
        loop.has_tasks() || loop.deadline().value_or(deadline) <= EventLoop::Clock::now();
    pollfd wake{loop.wake_fd(), POLLIN, 0};
    if (!is_due && ::poll(&wake, 1, 5) == 1) loop.woken();
    loop.run_ready();
    cache->end_iteration();
  }
}

void CacheTest::finish_work() {
  const auto is_idle = [&] {
    return !parts().backlog.is_evicting() && !parts().remover.is_busy() &&
           !parts().regrouper.is_busy();
  };
  run_until(is_idle);
  parts().backlog.evict_soon();
  run_until(is_idle);
}

CacheTest::Paths CacheTest::order() const {
  Paths paths;
  for (EntryWalk walk(parts(), store::kRootInode); !walk.is_done();) {
    Item* entry = walk.step();
    if (entry != nullptr && !info_of(*entry).kept) paths.push_back(info_of(*entry).path);
  }
  return paths;
}

void CacheTest::expect_sums_to_be_true() const {
  std::map<const Container*, std::set<Item*>> members;
  policy::Usage expected;
  TreeWalk<> walk;
  walk.enter(parts().tree.root());
  const auto visit = [&](Link& link, std::monostate /*note*/) {
    Node& member = *link.node;
    ++expected.inodes;
    if (&link != member.links) return;
    expected.bytes += member.bytes();
    members[member.container()].insert(&member);
    Item* outer = above(member);
    if (outer->is_stem()) members[outer->container()].insert(outer);
    EXPECT_EQ(outer->is_stem() ? above(*outer) : outer, link.parent) << path_of(member);
    if (member.is_directory()) walk.enter(member);
  };
  while (!walk.is_done()) walk.step(parts().tree, visit, [](Node&, std::monostate) {});
  expect_container_to_be_true(parts().tree.root().directory(), members);

  EXPECT_TRUE(parts().marks.empty());
  const policy::Budget budget = parts().entries.budget();
  EXPECT_EQ(budget.total.bytes, expected.bytes);
  EXPECT_EQ(budget.total.inodes, expected.inodes);
  EXPECT_EQ(budget.uncounted, policy::Usage());
  if (budget.evictable().entries > 0) {
    EXPECT_EQ(budget.exceeded(), std::nullopt);
  }
  for (const auto& [number, account] : parts().accounts.all()) {
    if (!account.folder->facts->has_quota()) continue;
    const policy::Budget quota = parts().accounts.budget_of(*account.folder);
    EXPECT_TRUE(quota.evictable().entries == 0 || !quota.exceeded())
        << path_of(account.folder->node());
  }
}

}  // namespace lrufs::cache
