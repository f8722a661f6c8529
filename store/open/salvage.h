#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "store/format/format.h"
#include "store/rocks/database.h"

namespace lrufs::store {

// A file as its metadata describes it.
struct SalvagedFile {
  struct Block {
    std::uint64_t index;
    Extent extent;
  };

  InodeNumber inode{};
  std::string record;         // encoded, and known to decode
  std::vector<Block> blocks;  // in order, without holes
  std::string attachment;
  bool damaged = false;    // some of its blocks, or its attachment, may be missing or unreadable
  bool cut_short = false;  // by a crash
};

// All the metadata that can still be read.
struct Salvage {
  State state;
  Settings settings;
  std::vector<SalvagedFile> files;  // in order
  std::vector<std::string> problems;
  bool records_lost = false;
};

// Reads on past damage. It never takes an older version of a key in place of a damaged one.
// It fails on any other error, which says nothing about what is sound.
Result<Salvage> salvage_metadata(const Database& database);

// Replaces the metadata with what was salvaged. A damaged file is marked so, and left unfinished
// and empty.
Result<> write_salvage(Database& database, Salvage salvage);

}  // namespace lrufs::store
