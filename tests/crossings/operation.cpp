#include "tests/crossings/operation.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

namespace lrufs::crossings {
namespace {

using enum Verb;

constexpr auto kVerbs = std::to_array<VerbText>({
    {kWrite, 900, "write {amount} bytes to #{slot} at {offset}"},
    {kRead, 150, "read #{slot}"},
    {kResize, 100, "ftruncate #{slot} to {amount}"},
    {kAllocate, 40, "fallocate #{slot} to {amount}"},
    {kSync, 20, "fsync #{slot}"},
    {kClose, 700, "close #{slot}"},
    {kCloseCopy, 60, "p{process} closes a copy of #{slot}"},
    {kReopen, 100, "p{process} opens /proc/self/fd/#{amount} {flags} as #{slot}"},
    {kLinkOpen, 80, "p{process} links #{slot} to {path}"},
    {kOpen, 1800, "p{process} opens {path} {flags} as #{slot}"},
    {kTruncate, 80, "p{process} truncates {path} to {amount}"},
    {kMakeFolder, 500, "p{process} mkdir {path}"},
    {kSymlink, 200, "p{process} ln -s {other} {path}"},
    {kMakeFifo, 20, "p{process} mkfifo {path}"},
    {kLink, 400, "p{process} ln {path} {other}"},
    {kRemove, 400, "p{process} removes {path}"},
    {kRename, 500, "p{process} mv {path} {other}"},
    {kExchange, 100, "p{process} exchanges {path} and {other}"},
    {kTouch, 60, "p{process} touch {path}"},
    {kGiveAway, 30, "chown and chmod {path} for p{process} alone"},
    {kReadLink, 40, "readlink {path}"},
    {kList, 60, "p{process} lists {path}"},
    {kDropCaches, 40, "the kernel forgets what it can"},
    {kExit, 250, "p{process} exits"},
    {kKill, 80, "p{process} is killed"},
    {kSuspend, 30, "p{process} is stopped and continued"},
    {kSleep, 80, "{amount} ms pass"},
    {kStepBack, 8, "the clock steps back {amount} ms"},
    {kPin, 8, "lrufs pin {path}"},
    {kUnpin, 8, "lrufs unpin {path}"},
    {kSetQuota, 6, "lrufs resize {path} --max-size {amount}"},
    {kSetLimit, 6, "lrufs resize {limit} {amount}"},
    {kClear, 4, "lrufs clear /{path}"},
    {kLook, 6, "lrufs ls, explain and stats of /{path}"},
    {kSyncFolder, 100, "fsync of the root"},
    {kRemount, 40, "remount{rules}"},
    {kReload, 60, "lrufs reload{rules}"},
    {kCrash, 70, "the daemon is killed"},
});

std::string flags_text(int flags) {
  constexpr std::array<const char*, 4> kModes{"RDONLY", "WRONLY", "RDWR", ""};
  std::string text = kModes.at(flags & O_ACCMODE);
  if ((flags & O_TMPFILE) == O_TMPFILE) return text + "|TMPFILE";
  for (const auto& [flag, name] :
       {std::pair(O_CREAT, "|CREAT"), std::pair(O_TRUNC, "|TRUNC"), std::pair(O_APPEND, "|APPEND"),
        std::pair(O_PATH, "|PATH"), std::pair(O_NOATIME, "|NOATIME"),
        std::pair(O_DIRECTORY, "|DIRECTORY")}) {
    if ((flags & flag) != 0) text += name;
  }
  return text;
}

std::string rules_text(Themes rules) {
  std::string text = user_rules(rules);
  std::ranges::replace(text, '\n', ';');
  return fmt::format(" with rules '{}'{}", text, (rules & kDefaults) != 0 ? " and defaults" : "");
}

std::string number_text(std::uint64_t number) {
  return std::to_string(static_cast<std::int64_t>(number));  // unlimited is -1
}

}  // namespace

std::span<const VerbText> all_verbs() {
  return kVerbs;
}

policy::LimitChanges limit_change(const Operation& set_limit) {
  policy::LimitChanges changes;
  const std::array fields{&changes.max_size, &changes.max_entries, &changes.max_inodes,
                          &changes.max_entry_size, &changes.max_age_ms};
  *fields.at(set_limit.flags) = set_limit.amount;
  return changes;
}

std::string describe(const Operation& operation) {
  constexpr std::array kLimits{"--max-size", "--max-entries", "--max-inodes", "--max-entry-size",
                               "--max-age"};
  const std::string rules =
      (operation.amount != kAtEnd ? rules_text(static_cast<Themes>(operation.amount)) : "") +
      (operation.flags != 0 ? " and the other policy" : "");
  return fmt::format(
      fmt::runtime(kVerbs.at(static_cast<std::size_t>(operation.verb)).format),
      fmt::arg("process", operation.process), fmt::arg("slot", operation.slot),
      fmt::arg("flags", flags_text(operation.flags)),
      fmt::arg("amount", number_text(operation.amount)),
      fmt::arg("offset", operation.offset == kAtEnd ? "its end" : number_text(operation.offset)),
      fmt::arg("path", operation.path.view()), fmt::arg("other", operation.other.view()),
      fmt::arg("limit", kLimits.at(operation.flags % kLimits.size())), fmt::arg("rules", rules));
}

std::string describe(const Script& script) {
  const Setup& setup = script.setup;
  const policy::Limits& limits = setup.limits;
  std::string text = fmt::format("  mount --max-size {}", number_text(limits.max_size));
  for (const auto& [name, limit] :
       {std::pair("entries", limits.max_entries), std::pair("inodes", limits.max_inodes),
        std::pair("entry-size", limits.max_entry_size), std::pair("age", limits.max_age_ms)}) {
    if (limit != policy::kUnlimited) text += fmt::format(" --max-{} {}", name, limit);
  }
  if (setup.lirs) text += " --policy lirs";
  if (setup.keep_alive) text += " --keep-alive";
  text += rules_text(setup.rules);
  if (setup.hides_last_process) text += fmt::format(", p{} is hidden", kProcesses - 1);
  if (setup.pace == Pace::kHurried) text += ", hurried";
  if (setup.steps_per_slice != Setup().steps_per_slice) {
    text += fmt::format(", slices of {} steps", setup.steps_per_slice);
  }
  for (const Operation& operation : script.operations) text += "\n  " + describe(operation);
  return text;
}

}  // namespace lrufs::crossings
