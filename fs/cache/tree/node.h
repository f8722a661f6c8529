#pragma once

#include <sys/stat.h>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "fs/cache/api/caller.h"
#include "fs/cache/tree/file_state.h"
#include "fs/cache/tree/guarded.h"
#include "fs/cache/tree/item.h"

// There is a Node and a Link in memory for each of millions of files, so each is sized to fill one
// of malloc's size classes.
namespace lrufs::cache {

struct Directory;
struct Node;
struct OpenFile;

using NodeRef = boost::intrusive_ptr<Node>;

// One name of a node. The characters follow it in memory.
class Link {
 public:
  // What is remembered of the role of a file's name.
  enum Trait : std::uint16_t {
    kInStem = 1U << 0U,
    kKept = 1U << 1U,
    kTag = 1U << 2U,
    kAtomic = 1U << 3U,
    kShared = 1U << 4U,
    kSidecar = 1U << 5U,
    kDependent = 1U << 6U,  // a `pointer` or `tether` rule matches it
    kParting = 1U << 7U,    // so that not even a marker makes a folder above it whole
    kLinked = 1U << 8U,     // its file has other names
  };
  struct Free {
    void operator()(Link* link) const;
  };
  using Owner = std::unique_ptr<Link, Free>;
  static Owner make(Node& parent, std::string_view name, std::uint64_t cookie);

  [[nodiscard]] std::string_view name() const {
    return {reinterpret_cast<const char*>(this + 1), length_};
  }
  // Its place in listings.
  [[nodiscard]] std::uint64_t cookie() const { return cookie_; }
  [[nodiscard]] bool has(Trait trait) const { return (traits_ & trait) != 0; }

  Node* node = nullptr;
  Node* parent = nullptr;
  Link* next = nullptr;      // the node's next name
  Link* previous = nullptr;  // of its first name, the last

 private:
  friend class Entries;
  friend class Tree;

  static constexpr std::uint64_t kLastCookie = (std::uint64_t{1} << 47U) - 1;

  std::uint64_t cookie_ : 47 = 0;
  std::uint64_t traits_ : 9 = 0;
  std::uint64_t length_ : 8 = 0;
};

// A name in a directory, taken or not.
struct Place {
  Node& parent;
  std::string_view name;
};

// What only some nodes need: a Directory, a Symlink, an OpenFile, or an Orphan.
struct Detail {
  virtual ~Detail() = default;
};

struct Symlink : Detail {
  explicit Symlink(std::string_view text) : target(text) {}
  std::string target;
};

// Of a closed file that has lost its last name under a quota. It may be opened again through /proc.
struct Orphan : Detail {
  explicit Orphan(InodeNumber folder) : quota_folder(folder) {}
  InodeNumber quota_folder;
};

struct NodeFacts {
  void apply(FileEvent event) { state = after(state, event); }

  std::uint64_t size = 0;
  std::uint16_t names = 0;
  std::uint8_t in_use = 0;  // being open is one; an operation under way may be another
  FileState state : 3 = FileState::kComplete;
  bool is_open_file : 1 = false;
  bool pinned : 1 = false;
  bool kept : 1 = false;     // by a rule for its home
  bool is_tag : 1 = false;   // but only in a collection
  bool evicted : 1 = false;  // removed by lrufs, not by a user
};

// The attributes that no limit depends on.
struct Metadata {
  Timestamp atime = 0;
  Timestamp mtime = 0;
  Timestamp ctime = 0;
  std::uint32_t mode = 0;
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  std::uint32_t rdev = 0;
};

// A file, directory, symlink or special file. It lives while it has a name, the kernel knows it, or
// something holds a NodeRef.
struct Node : Item {
  // Its size is one of its facts, and begins as 0.
  static NodeRef make(InodeNumber number, const Metadata& metadata);

  [[nodiscard]] bool is_file() const { return S_ISREG(metadata.mode); }
  [[nodiscard]] bool is_directory() const { return S_ISDIR(metadata.mode); }
  [[nodiscard]] bool is_symlink() const { return S_ISLNK(metadata.mode); }
  [[nodiscard]] bool is_root() const { return number == store::kRootInode; }
  [[nodiscard]] bool has_name() const { return links != nullptr || is_root(); }
  // An evicted file counts as having no name while its last ones are being removed.
  [[nodiscard]] bool is_unnamed_file() const {
    return !is_directory() && (facts->names == 0 || facts->evicted);
  }
  [[nodiscard]] bool is(FileState wanted) const { return facts->state == wanted; }
  [[nodiscard]] bool is_unfinished() const { return cache::is_unfinished(facts->state); }
  [[nodiscard]] bool is_unreadable() const {
    return is(FileState::kAbandoned) || is(FileState::kRejected);
  }
  // What counts toward the size limit.
  [[nodiscard]] std::uint64_t bytes() const {
    return is_file() && !is(FileState::kRejected) ? facts->size : 0;
  }
  [[nodiscard]] store::Attributes attributes() const;
  // The directory of its first name, or null.
  [[nodiscard]] Node* parent() const { return links != nullptr ? links->parent : nullptr; }
  [[nodiscard]] Directory& directory() const;
  // Null unless it is a symlink whose target is in memory.
  [[nodiscard]] const std::string* target() const;
  // Each gives null unless it is a regular file in that state.
  [[nodiscard]] OpenFile* open_file() const;
  [[nodiscard]] const Orphan* orphan() const;

  Metadata metadata;
  std::unique_ptr<Detail> detail;
  Link* links = nullptr;  // the first is its home, where it is counted and ordered
  std::uint32_t references = 0;
  std::uint32_t lookups = 0;  // the kernel's count, modulo 2^32
  [[no_unique_address]] Guarded<NodeFacts> facts;

  // What the kernel has of it.
  bool known : 1 = false;
  bool presumed : 1 = false;    // to be known: a crash has lost its earlier lookups
  bool was_cached : 1 = false;  // its pages, since the kernel forgot the file or that changed
  bool expired : 1 = false;     // it has long had no name, so it cannot be opened any more

  // What the store has of it.
  bool stored : 1 = false;
  bool has_contents : 1 = false;
  bool has_attachment : 1 = false;  // a long target, or extended attributes

  bool unread : 1 = false;           // put, and not hit since
  bool edited : 1 = false;           // and its writers are not done yet
  bool pin_needs_quota : 1 = false;  // a user pinned it, so that ends when it is under no quota

 private:
  friend class Tree;
  friend struct DirtyNodes;

  bool indexed_ : 1 = false;
  bool change_pending_ : 1 = false;
  bool use_pending_ : 1 = false;
};

inline void intrusive_ptr_add_ref(Node* node) {
  ++node->references;
}
void intrusive_ptr_release(Node* node);

Metadata metadata_of(const store::Attributes& attributes);

// The path of a name, or of a node's first name, from the root. It is empty for the root.
std::string path_of(const Node& parent, std::string_view name);
std::string path_of(const Node& node);

// Clears the setuid and setgid bits if the call must. Gives whether that has changed anything.
bool drop_privileges(Node& node, const Caller& caller);

// Whether the node's first name is `ancestor` or beneath it.
bool is_within(const Node& node, const Node& ancestor);

}  // namespace lrufs::cache
