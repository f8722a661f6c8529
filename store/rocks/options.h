#pragma once

// RocksDB's options. Defaults differ between its releases, so all that matter are set here.

#include <rocksdb/options.h>

namespace lrufs::store {

rocksdb::DBOptions database_options();
rocksdb::ColumnFamilyOptions metadata_options();
rocksdb::ColumnFamilyOptions chunk_options();

}  // namespace lrufs::store
