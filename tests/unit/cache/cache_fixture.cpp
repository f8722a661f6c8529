#include "tests/unit/cache/cache_fixture.h"

#include <poll.h>
#include <spdlog/spdlog.h>

#include <future>
#include <map>
#include <set>
#include <stdexcept>

namespace lrufs::cache {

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

void CacheTest::open(const policy::LimitChanges& limits, const std::string& rules) {
  config.limits = limits;
  config.rules = {policy::normalize_rules(rules, "test").value(), policy::DefaultRules::kOff};
  reopen();
}

void CacheTest::reopen() {
  if (cache) {
    EXPECT_TRUE(cache->close(Ending::kUnmounted));
  }
  cache.reset();
  auto opened = Cache::open(config, *this);
  if (!opened) throw std::runtime_error(opened.error().message);
  cache = std::move(*opened);
}

void CacheTest::crash_and_reopen() {
  cache->journal.commit_all();
  const std::filesystem::path folder = *config.store.folder;
  const std::filesystem::path copy = scratch / "crashed";
  std::promise<void> synced;
  cache->journal.sync([&](const Result<>& /*result*/) { synced.set_value(); });
  synced.get_future().wait();
  std::filesystem::copy(folder, copy, std::filesystem::copy_options::recursive);
  EXPECT_TRUE(cache->close(Ending::kStopped));
  cache.reset();
  std::filesystem::remove_all(folder);
  std::filesystem::rename(copy, folder);
  reopen();
}

Result<Place> CacheTest::place(const std::string& path) {
  Node* parent = &cache->tree.root();
  std::string_view rest = path;
  for (std::size_t slash = 0; (slash = rest.find('/')) != std::string_view::npos;) {
    const Place step{*parent, rest.substr(0, slash)};
    rest.remove_prefix(slash + 1);
    if (const Link* link = parent->directory().children.find(step.name)) {
      parent = link->node.get();
    } else {
      const auto made = cache->names.make(step, {.mode = S_IFDIR | 0755}, caller);
      if (!made) return fail(made.error());
      parent = made->get();
    }
    if (!parent->is_directory()) return fail(ENOTDIR);
  }
  return Place{*parent, rest};
}

Result<Handle*> CacheTest::open_file(const std::string& path, int flags) {
  Node* existing = cache->tree.find(path);
  if (existing == nullptr) {
    if ((flags & O_CREAT) == 0) return fail(ENOENT);
    return place(path).and_then(
        [&](Place at) { return cache->files.create(at, 0644, flags, caller); });
  }
  if (!existing->is_file()) return fail(EISDIR);
  Result<Handle*> result = fail(EWOULDBLOCK);
  cache->files.open(*existing, flags, caller,
                    [&](Result<Handle*> handle) { result = std::move(handle); });
  return result;
}

Result<> CacheTest::write(Handle& handle, std::size_t bytes) {
  std::optional<Result<>> result;
  cache->contents.write(handle, caller, handle.node->bytes(), std::string(bytes, 'x'),
                        [&](Result<> written) { result = std::move(written); });
  while (!result) {
    pollfd wake{cache->loop.wake_fd(), POLLIN, 0};
    if (::poll(&wake, 1, 30'000) != 1) throw std::runtime_error("a write waited for ever");
    cache->loop.woken();
    cache->loop.run_ready();
  }
  return *result;
}

Result<> CacheTest::close(Handle& handle) {
  Result<> result;
  cache->files.flush(handle, caller, [&](Result<> flushed) { result = std::move(flushed); });
  cache->files.release(handle);
  return result;
}

Result<> CacheTest::put(const std::string& path, std::size_t bytes) {
  const auto handle = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  if (!handle) return fail(handle.error());
  const Result<> written = bytes > 0 ? write(**handle, bytes) : Result<>();
  const Result<> closed = close(**handle);
  return written ? closed : written;
}

Result<> CacheTest::rename(const std::string& from, const std::string& to, Rename how) {
  const auto target = place(to);
  if (!target) return fail(target.error());
  const Node* source = cache->tree.find(from);
  if (source == nullptr) return fail(ENOENT);
  // What the kernel refuses by itself.
  const Node* replaced = cache->tree.find(to);
  if (to.starts_with(from + '/') || from.starts_with(to + '/')) return fail(EINVAL);
  if (how == Rename::kReplace && replaced != nullptr &&
      replaced->is_directory() != source->is_directory()) {
    return fail(EISDIR);
  }
  return cache->names.rename(*place(from), *target, how, caller);
}

Result<> CacheTest::link(const std::string& from, const std::string& to) {
  return place(to).and_then([&](Place at) -> Result<> {
    Node* source = cache->tree.find(from);
    if (source == nullptr || source->is_directory()) return fail(EPERM);
    return cache->names.link(*source, at, caller);
  });
}

CacheTest::Paths CacheTest::line() const {
  Paths paths;
  Ledger::Line& entries = cache->ledger.line();
  for (Entry* entry = entries.oldest(); entry != nullptr; entry = entries.after(*entry)) {
    paths.push_back(path_of(*entry->anchor));
  }
  return paths;
}

void CacheTest::expect_books_to_balance() const {
  std::map<const Entry*, policy::Usage> entries;
  std::set<const Node*> seen;
  policy::Usage total;
  Tree::walk(cache->tree.root(), [&](const Node& member) {
    const policy::Usage share{.bytes = seen.insert(&member).second ? member.bytes() : 0,
                              .inodes = 1};
    total += share;
    if (member.entry != nullptr) entries[member.entry] += share;
  });
  policy::Usage held = total;
  held.entries = total.entries = entries.size();
  std::map<const Node*, std::uint64_t> folder_bytes;
  for (const auto& [entry, usage] : entries) {
    EXPECT_EQ(entry->bytes, usage.bytes) << path_of(*entry->anchor);
    EXPECT_EQ(entry->inodes, usage.inodes) << path_of(*entry->anchor);
    EXPECT_EQ(entry->anchor->entry, entry);
    EXPECT_EQ(entry->holds, 0U);
    EXPECT_FALSE(entry->doomed);
    folder_bytes[entry->anchor->folder] += usage.bytes;
    if (entry->standing == Entry::Standing::kInLine) held -= {usage.bytes, 1, usage.inodes};
  }
  const policy::Budget& budget = cache->ledger.budget();
  EXPECT_EQ(budget.total, total);
  EXPECT_EQ(budget.held, held);
  EXPECT_EQ(budget.uncounted, policy::Usage());
  EXPECT_EQ(cache->ledger.line().size() + cache->ledger.kept().size(), entries.size());
  EXPECT_EQ(cache->grouper.folders().size(), cache->tree.root().directory().subdirectories);
  for (const Node* folder : cache->grouper.folders()) {
    EXPECT_EQ(folder->directory().tally.bytes, folder_bytes[folder]) << path_of(*folder);
  }
  if (budget.evictable().entries > 0) {
    EXPECT_EQ(budget.exceeded(), std::nullopt);
  }
}

}  // namespace lrufs::cache
