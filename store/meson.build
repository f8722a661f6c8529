rocksdb = dependency('rocksdb', include_type: 'system')
lz4 = dependency('liblz4', include_type: 'system')

# The decoders, which the fuzzer builds on their own.
store_format_sources = files('format/format.cpp')

store_lib = static_library(
  'store',
  store_format_sources,
  'open/check.cpp',
  'gc/cleaner.cpp',
  'gc/cleaning_plan.cpp',
  'write/commit_queue.cpp',
  'read/extent_index.cpp',
  'gc/live_chunks.cpp',
  'open/loader.cpp',
  'write/log_writer.cpp',
  'read/readers.cpp',
  'open/salvage.cpp',
  'store.cpp',
  'disk/watchdog.cpp',
  'read/block_change.cpp',
  'read/hole_map.cpp',
  'write/transaction.cpp',
  'disk/disk_space.cpp',
  'disk/folder.cpp',
  'rocks/database.cpp',
  'rocks/retrying_file_system.cpp',
  'rocks/compaction_filter.cpp',
  'rocks/options.cpp',
  'disk/sync_marker.cpp',
  include_directories: root,
  dependencies: [absl, fmt, lz4, rocksdb, spdlog, threads],
)
store_dep = declare_dependency(link_with: store_lib, include_directories: root)

subdir('remote')
