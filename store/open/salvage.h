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
  bool damaged = false;       // `blocks` may not be all, or not all be readable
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
Salvage salvage_metadata(const Database& database);

// Replaces the metadata with what was salvaged. A damaged file is left unfinished and empty.
Result<> write_salvage(Database& database, Salvage salvage);

}  // namespace lrufs::store
