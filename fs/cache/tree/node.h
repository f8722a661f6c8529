#pragma once

#include <sys/stat.h>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "fs/cache/api/caller.h"
#include "fs/cache/tree/file_state.h"
#include "fs/cache/tree/item.h"

// There is a Node and a Link in memory for each of millions of files, so each is sized to fill one
// of malloc's size classes.
namespace lrufs::cache {

struct Directory;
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

  Node* node = nullptr;
  Node* parent = nullptr;
  Link* next = nullptr;       // the node's next name
  Link* previous = nullptr;   // of its first name, the last
  std::uint64_t cookie : 52;  // its place in listings, which never changes
  std::uint64_t claim : 4;    // to be the node's home: see Grouper
  std::uint64_t length : 8;
};

// A name in a directory, taken or not.
struct Place {
  Node& parent;
  std::string_view name;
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
struct Node : Item {
  static NodeRef make(InodeNumber number, const store::Attributes& attributes);

  [[nodiscard]] bool is_file() const { return S_ISREG(attributes.mode); }
  [[nodiscard]] bool is_directory() const { return S_ISDIR(attributes.mode); }
  [[nodiscard]] bool is_symlink() const { return S_ISLNK(attributes.mode); }
  [[nodiscard]] bool is_root() const { return number == store::kRootInode; }
  [[nodiscard]] bool has_name() const { return links != nullptr || is_root(); }
  // An evicted file counts as having no name while its last ones are being removed.
  [[nodiscard]] bool is_unnamed_file() const {
    return !is_directory() && (links == nullptr || evicted);
  }
  [[nodiscard]] bool is(FileState wanted) const { return state == wanted; }
  [[nodiscard]] bool is_unreadable() const {
    return is(FileState::kAbandoned) || is(FileState::kRejected);
  }
  // What counts toward the size limit.
  [[nodiscard]] std::uint64_t bytes() const {
    return is_file() && !is(FileState::kRejected) ? attributes.size : 0;
  }
  // The directory of its first name, or null.
  [[nodiscard]] Node* parent() const { return links != nullptr ? links->parent : nullptr; }

  [[nodiscard]] Directory& directory() const;
  // Null unless it is a symlink whose target is in memory.
  [[nodiscard]] const std::string* target() const;
  // Null unless it is a regular file that is open.
  [[nodiscard]] OpenFile* open_file() const;

  void apply(FileEvent event) { state = after(state, event); }

  store::Attributes attributes;
  std::unique_ptr<Detail> detail;

  // Kept by the Tree.
  Link* links = nullptr;  // the first is its home, where it is counted and ordered
  std::uint32_t references = 0;
  std::uint32_t lookups = 0;  // the kernel's count, modulo 2^32
  std::uint16_t link_count = 0;
  bool known : 1 = false;       // to the kernel
  bool presumed : 1 = false;    // to be known: a crash has lost its earlier lookups
  bool was_cached : 1 = false;  // by the kernel, since it forgot the file or that changed
  bool indexed : 1 = false;
  bool has_contents : 1 = false;    // in the store
  bool has_attachment : 1 = false;  // there too: a long target, or extended attributes

  // Kept by DirtyNodes.
  bool stored : 1 = false;
  bool change_pending : 1 = false;
  bool use_pending : 1 = false;

  // What the rules say, kept by the Grouper.
  bool kept : 1 = false;
  bool is_tag : 1 = false;  // kept in a collection, but not in a whole folder
  bool atomic : 1 = false;
  bool shared : 1 = false;
  bool sidecar : 1 = false;
  bool has_dependency : 1 = false;  // by a `pointer` or `tether` rule

  // Kept by FolderInference.
  bool never_written : 1 = false;
  bool is_late : 1 = false;  // it may prove a later addition to its folder

  bool pinned : 1 = false;
  bool unread : 1 = false;  // put, and not hit since
  bool edited : 1 = false;  // and its writers are not done yet
  FileState state : 3 = FileState::kComplete;
  std::uint8_t in_use = 0;  // being open is one; an operation under way may be another
};

inline void intrusive_ptr_add_ref(Node* node) {
  ++node->references;
}

void intrusive_ptr_release(Node* node);

// The path of a name, or of a node's first name, from the root. It is empty for the root.
std::string path_of(const Node& parent, std::string_view name);
std::string path_of(const Node& node);

// Clears the setuid and setgid bits, as a write by anyone but root must. Gives whether it had to.
bool drop_privileges(Node& node, const Caller& writer);

// Whether the node's first name is `ancestor` or beneath it.
bool is_within(const Node& node, const Node& ancestor);

}  // namespace lrufs::cache
