#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>

#include <span>

#include "fs/cache/entry/entries.h"
#include "fs/cache/tree/node.h"
#include "policy/rules.h"

namespace lrufs::cache {

// The entries that `stem` and `sidecar` rules make, and which files are in each.
class Stems {
 public:
  struct Key {
    Node* directory = nullptr;
    policy::StemKey stem;

    bool operator==(const Key&) const = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Key& key) {
      return Hash::combine(std::move(hash), key.directory, key.stem.rule, key.stem.text);
    }
  };

  explicit Stems(Ledger& ledger) : ledger_(ledger) {}

  [[nodiscard]] Entry* find(const Key& key) const;
  [[nodiscard]] std::span<Node* const> members(const Entry& entry) const;

  // Moves the node, which is in no other stem, into this one.
  void add(Node& node, Key key);
  // Strikes the node off its stem's list. The caller must then move it out of the entry.
  void drop(Node& node);
  // A stem is kept while one of its files is.
  void review_standing(Entry& entry);

 private:
  using Members = absl::InlinedVector<Node*, 2>;
  using Table = absl::node_hash_map<Key, Members>;

  Ledger& ledger_;
  Table by_key_;
  absl::flat_hash_map<const Entry*, Table::value_type*> by_entry_;
};

}  // namespace lrufs::cache
