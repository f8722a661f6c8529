#pragma once

#include <sys/stat.h>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "fs/cache/stats/stats.h"
#include "fs/cache/tree/caller.h"
#include "policy/lru.h"
#include "store/records.h"

// There is a Node, a Link and an Entry in memory for each of millions of files, so each is sized to
// fill one of malloc's size classes.
namespace lrufs::cache {

using store::InodeNumber;

struct Directory;
struct Entry;
struct Node;
struct OpenFile;

using NodeRef = boost::intrusive_ptr<Node>;

// One name of a node. The characters follow it in memory.
struct Link {
  struct Free {
    void operator()(Link* link) const;
  };
  using Owner = std::unique_ptr<Link, Free>;
  static Owner make(Node& parent, std::string_view name, std::uint64_t cookie);

  [[nodiscard]] std::string_view name() const {
    return {reinterpret_cast<const char*>(this + 1), length};
  }

  NodeRef node;
  Node* parent = nullptr;
  Link* next = nullptr;       // the node's next younger name
  std::uint64_t cookie : 56;  // its place in listings, which never changes
  std::uint64_t length : 8;
};

// What only some nodes need: a Directory, a Symlink, or an OpenFile while a file is open.
struct Detail {
  virtual ~Detail() = default;
};

struct Symlink : Detail {
  explicit Symlink(std::string_view text) : target(text) {}
  std::string target;
};

// A file, directory, symlink or special file. It lives while it has a name, the kernel knows it, or
// something holds a NodeRef.
struct Node {
  static NodeRef make(InodeNumber number, const store::Attributes& attributes,
                      std::string_view target = {});

  [[nodiscard]] bool is_file() const { return S_ISREG(attributes.mode); }
  [[nodiscard]] bool is_directory() const { return S_ISDIR(attributes.mode); }
  [[nodiscard]] bool is_symlink() const { return S_ISLNK(attributes.mode); }
  [[nodiscard]] bool is_root() const { return number == store::kRootInode; }
  [[nodiscard]] bool has_name() const { return links != nullptr || is_root(); }
  // What counts toward the size limit.
  [[nodiscard]] std::uint64_t bytes() const { return is_file() && !voided ? attributes.size : 0; }
  // Removed by lrufs, alone or with its group.
  [[nodiscard]] bool is_evicted() const;

  [[nodiscard]] Directory& directory() const;
  [[nodiscard]] const std::string& target() const;
  // Null unless it is a regular file that is open.
  [[nodiscard]] OpenFile* open_file() const;

  InodeNumber number{};
  store::Attributes attributes;
  std::unique_ptr<Detail> detail;
  std::uint32_t references = 0;

  // Kept by the Tree.
  std::uint32_t lookups = 0;  // the kernel's count, modulo 2^32
  Link* links = nullptr;
  std::uint16_t link_count = 0;

  // Kept by the Ledger.
  std::uint16_t booked_inodes = 0;
  std::uint8_t holds = 0;  // being open is one; an operation under way may be another

  bool known : 1 = false;         // to the kernel
  bool evicted : 1 = false;       // its names were removed by lrufs, not by a user
  bool has_contents : 1 = false;  // in the store
  bool unfinished : 1 = false;
  bool voided : 1 = false;  // rejected: it keeps its size, but has no bytes
  bool pinned : 1 = false;
  bool unread : 1 = false;  // put, and not hit since
  bool edited : 1 = false;  // and its writers are not done yet
  bool remote : 1 = false;  // only in the shared tier so far: see Offers

  // Kept by the Journal.
  bool stored : 1 = false;
  bool change_pending : 1 = false;
  bool use_pending : 1 = false;

  // What the rules say, kept by the Grouper.
  bool kept : 1 = false;
  bool atomic : 1 = false;
  bool shared : 1 = false;
  bool sidecar : 1 = false;
  bool tied : 1 = false;  // by a `pointer` or `tether` rule

  // Kept by the Ledger.
  Entry* entry = nullptr;
  Node* folder = nullptr;  // the top-level directory that it is reported under, or the root
};

// What eviction removes at once.
struct Entry : policy::LruHook {
  enum class Standing : std::uint8_t {
    kInLine,
    kKept,
    kNameless,  // an open file without a name: its bytes count, but it is no entry to users
    kEvicted,   // a group that is still being taken apart
  };

  [[nodiscard]] policy::Rank rank() const {
    return {use, static_cast<std::uint64_t>(anchor->number)};
  }

  Node* anchor = nullptr;  // the member whose record carries the entry's last use
  std::uint64_t use = 0;
  Timestamp used_at = 0;
  std::uint64_t bytes = 0;
  std::uint32_t inodes = 0;
  std::uint32_t holds : 24 = 0;
  EntryKind kind : 3 = EntryKind::kFile;
  Standing standing : 2 = Standing::kInLine;
  bool booked : 1 = false;     // part of the totals
  bool uncounted : 1 = false;  // all its files are new, and none was closed yet
  bool doomed : 1 = false;     // it lost a file, and leaves once nothing in it is open
};

inline bool Node::is_evicted() const {
  return evicted || (entry != nullptr && entry->standing == Entry::Standing::kEvicted);
}

inline void intrusive_ptr_add_ref(Node* node) {
  ++node->references;
}

void intrusive_ptr_release(Node* node);

// The path of a name, or of a node's oldest name, from the root. It is empty for the root.
std::string path_of(const Node& parent, std::string_view name);
std::string path_of(const Node& node);

// Clears the setuid and setgid bits, as a write by anyone but root must. Gives whether it had to.
bool drop_privileges(Node& node, const Caller& writer);

// Whether one of the node's names is `ancestor` or beneath it.
bool is_within(const Node& node, const Node& ancestor);

}  // namespace lrufs::cache
