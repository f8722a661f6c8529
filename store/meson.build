rocksdb = dependency('rocksdb', include_type: 'system')
lz4 = dependency('liblz4', include_type: 'system')

# The decoders, which the fuzzer builds on their own.
store_format_sources = files('format.cpp')

store_lib = static_library(
  'store',
  store_format_sources,
  'check.cpp',
  'cleaner.cpp',
  'cleaning_plan.cpp',
  'commit_queue.cpp',
  'contents.cpp',
  'ledger.cpp',
  'loader.cpp',
  'log_writer.cpp',
  'readers.cpp',
  'salvage.cpp',
  'store.cpp',
  'transaction.cpp',
  'disk.cpp',
  'folder.cpp',
  'database.cpp',
  'patient_files.cpp',
  'sieve.cpp',
  'tuning.cpp',
  'witness.cpp',
  include_directories: root,
  dependencies: [absl, fmt, lz4, rocksdb, spdlog, threads],
)
store_dep = declare_dependency(link_with: store_lib, include_directories: root)

subdir('remote')
