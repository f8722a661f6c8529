#pragma once

#include <rocksdb/table_properties.h>

#include <memory>

namespace lrufs::store {

// Has each flush and compaction yield its core as it builds a table. It collects nothing, but
// RocksDB calls a collector for every key.
std::shared_ptr<rocksdb::TablePropertiesCollectorFactory> make_yielding_collector();

}  // namespace lrufs::store
