#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "fs/cache/api/caller.h"
#include "fs/cache/tree/tree.h"

namespace lrufs::cache {

// What a command about one path may tell and do. Without a user it may do everything.
//
// A user learns only the names that listing would show them, and those on the path that they gave.
// A folder that they own hides nothing, since they could change its mode.
class Access {
 public:
  Access(const Tree& tree, std::optional<User> user, std::string_view top = {});

  [[nodiscard]] const std::optional<User>& user() const { return user_; }
  [[nodiscard]] const std::string& path() const { return top_; }
  bool operator==(const Access&) const = default;

  [[nodiscard]] bool is_restricted() const { return user_.has_value(); }
  // Whether the user may look the path up.
  [[nodiscard]] bool may_reach() const { return may_learn(top_); }
  // Whether it also is, or is in, a folder that they own, or the last folder on it is one that they
  // can read.
  [[nodiscard]] bool may_inspect() const;
  // The same, but they must be able to write to that last folder too.
  [[nodiscard]] bool may_clear() const;

  // Whether all folders that `path` leads through show its names. One that is gone shows none.
  [[nodiscard]] bool may_learn(std::string_view path) const;
  // The same for a path from the time when the tree's last cookie was `cookie`. A folder that was
  // made since then says nothing of the one that had its name.
  [[nodiscard]] bool may_learn(std::string_view path, std::uint64_t cookie) const;
  // Whether `path` is the command's, or above or beneath it, and may be learnt.
  [[nodiscard]] bool covers(std::string_view path) const;
  // A path of the node that is covered.
  [[nodiscard]] std::optional<std::string> name_of(const Node& node) const;
  // Whether the entry has no name outside the command's path and none that is hidden, and is in a
  // folder of the user's or could be deleted by them.
  [[nodiscard]] bool may_clear(const Item& entry) const;
  // Whether the node is, or has its home in, a folder of the user's that has a quota. So what they
  // pin can take no more than that.
  [[nodiscard]] bool may_pin(const Node& node) const;

 private:
  [[nodiscard]] bool owns_or_has(mode_t wanted) const;
  [[nodiscard]] bool is_in_own_folder(const Node& folder) const;
  [[nodiscard]] bool may_unlink(const Link& link) const;
  [[nodiscard]] bool may_empty(const Directory& top) const;
  // `wanted` is a mask of S_IRWXO.
  [[nodiscard]] bool permits(const Node& folder, mode_t wanted) const;

  const Tree* tree_;
  std::optional<User> user_;
  std::string top_;
};

}  // namespace lrufs::cache
