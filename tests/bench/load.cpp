// The benchmark's load generator:
//
//   lrufs-load WORK FOLDER [SETTING=VALUE]...
//
// does one kind of work on the files under FOLDER, and prints what it measured as JSON.

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/bench/clients.h"
#include "tests/bench/files.h"
#include "tests/bench/workload.h"

namespace lrufs::bench {
namespace {

struct Job {
  std::uint64_t first = 0;  // the key of the first file
  std::uint64_t count = 1;  // of operations, over all processes
  std::uint64_t size = 4096;
  std::uint64_t processes = 1;
  std::uint64_t folders = 1;
  std::uint64_t held = 1;    // the number of files that hits go round, or that a cache holds
  std::uint64_t stride = 1;  // from the key of one held file to the next
  std::uint64_t offset = 0;
  std::uint64_t pages = 1;  // that one operation reads at random
  std::uint64_t hole = 0;   // 1 if the files have only a size
  std::string suffix;       // of every name
};

Result<> apply_setting(Job& job, std::string_view setting) {
  static const std::map<std::string_view, std::uint64_t Job::*> numbers = {
      {"first", &Job::first},     {"count", &Job::count},
      {"size", &Job::size},       {"processes", &Job::processes},
      {"folders", &Job::folders}, {"held", &Job::held},
      {"stride", &Job::stride},   {"offset", &Job::offset},
      {"pages", &Job::pages},     {"hole", &Job::hole}};
  const std::size_t equals = setting.find('=');
  const std::string_view name = setting.substr(0, equals);
  const std::string_view value = setting.substr(equals + 1);
  if (name == "suffix") {
    job.suffix = value;
    return {};
  }
  const auto number = numbers.find(name);
  if (number == numbers.end()) return fail(EINVAL, fmt::format("no setting is called '{}'", name));
  return parse_number(value).map([&](std::uint64_t parsed) { job.*number->second = parsed; });
}

Result<Operation> operation_for(std::string_view work, const Job& job, Files& files) {
  const std::map<std::string_view, Operation> operations = {
      {"put", [&](auto i) { return files.put(job.first + i); }},
      {"put-fsync", [&](auto i) { return files.put(job.first + i, Durability::kFsync); }},
      {"put-rename", [&](auto i) { return files.put_through_rename(job.first + i); }},
      {"put-unlink",
       [&](auto i) {
         const Key key = job.first + i;
         return files.put(key).and_then([&] { return files.remove(key - job.held); });
       }},
      {"unlink", [&](auto i) { return files.remove(job.first + i); }},
      {"read", [&](auto i) { return files.hit(job.first + i); }},
      {"skim", [&](auto i) { return files.hit(job.first + i, Check::kStartOfEachBlock); }},
      {"skim-mapped", [&](auto i) { return files.skim_mapped(job.first + i); }},
      {"skim-apart",
       [&](auto i) { return files.skim_mapped(job.first, job.size / job.count * i); }},
      {"read-random", [&](auto i) { return files.read_at_random(job.first, i, job.pages); }},
      {"read-page", [&](auto i) { return files.read_page(job.first + i, job.offset); }},
      {"hit", [&](auto i) { return files.hit(i % job.held * job.stride); }},
      {"miss", [&](auto i) { return files.miss(job.first + i); }},
      {"stat", [&](auto i) { return files.look_up(job.first + i); }},
      {"nine-hits-one-put",
       [&](auto i) { return i % 10 == 9 ? files.put(job.first + i) : files.hit(i % job.held); }},
  };
  const auto found = operations.find(work);
  if (found == operations.end()) return fail(EINVAL, fmt::format("no work is called '{}'", work));
  return found->second;
}

// `count` new files, or `count` pieces of one that exists.
enum class Writes { kPuts, kEdits };

// Times reads of the held files' first pages while another process writes.
Result<std::string> hit_beside(Writes writes, const Job& job, Files& files) {
  const auto hit = [&](std::uint64_t i) { return files.read_page(i % job.held * job.stride, 0); };
  const auto write = [&]() -> Result<> {
    if (writes == Writes::kEdits) return files.overwrite(job.first, job.count);
    for (Key key = job.first; key < job.first + job.count; ++key) {
      if (auto done = files.put(key); !done) return done;
      // Keeps the held files from eviction, however far the timed reader has fallen behind.
      for (std::uint64_t i = 0; i < job.held; ++i) {
        if (auto done = hit(i); !done) return done;
      }
    }
    return {};
  };
  return time_beside(write, hit).map([](const std::vector<double>& times) {
    return fmt::format(R"({{"p99": {}, "slowest": {}}})", times[times.size() * 99 / 100],
                       times.back());
  });
}

Result<std::string> put_singly(const Job& job, const Files& files) {
  return time_singly(job.count, [&](std::uint64_t i) { return files.put(job.first + i); })
      .map([](const Durations& took) {
        return fmt::format(R"({{"seconds": {}, "slowest": {}}})", took.seconds, took.slowest);
      });
}

Result<std::string> run_job(const std::vector<std::string_view>& arguments) {
  if (arguments.size() < 2) return fail(EINVAL, "usage: lrufs-load WORK FOLDER [SETTING=VALUE]...");
  const std::string_view work = arguments[0];
  const std::string folder(arguments[1]);
  Job job;
  for (std::size_t i = 2; i < arguments.size(); ++i) {
    if (auto applied = apply_setting(job, arguments[i]); !applied) return fail(applied.error());
  }
  if (job.processes == 0 || job.folders == 0 || job.held == 0) {
    return fail(EINVAL, "processes, folders and held must be at least 1");
  }

  // Relative paths give every filesystem the same number of names to resolve.
  if (::chdir(folder.c_str()) != 0) return fail_system(errno, "cannot enter " + folder);
  Files files(job.size, job.folders, job.suffix, job.hole != 0 ? Filling::kHole : Filling::kData);
  if (work.starts_with("put")) {
    if (auto made = files.make_folders(); !made) return fail(made.error());
  }
  contents(0, 0, 0);  // makes the pool before any clock starts

  if (work == "put-singly") return put_singly(job, files);
  if (work == "hit-beside-puts") return hit_beside(Writes::kPuts, job, files);
  if (work == "hit-beside-edits") return hit_beside(Writes::kEdits, job, files);
  return operation_for(work, job, files)
      .and_then([&](const Operation& each) { return time_clients(job.processes, job.count, each); })
      .map([](double seconds) { return fmt::format(R"({{"seconds": {}}})", seconds); });
}

}  // namespace
}  // namespace lrufs::bench

int main(int argc, char** argv) {
  const auto measured = lrufs::bench::run_job({argv + 1, argv + argc});
  if (!measured) {
    std::fprintf(stderr, "lrufs-load: %s\n", measured.error().message.c_str());
    return 1;
  }
  std::puts(measured->c_str());
  return 0;
}
