bench_load = executable(
  'lrufs-load',
  files('clients.cpp', 'files.cpp', 'load.cpp', 'workload.cpp'),
  include_directories: root,
  dependencies: fmt,
)

executable(
  'lrufs-make-store',
  files('make_store.cpp', 'workload.cpp'),
  dependencies: [fmt, store_dep],
)

executable('lrufs-floor', files('floor.cpp', 'hollow_tree.cpp'), dependencies: fuse_dep)

executable(
  'lrufs-relay',
  files('../unit/remote/relay.cpp', 'relay.cpp'),
  include_directories: root,
  dependencies: threads,
)

test(
  'bench',
  find_program('python3'),
  args: files('driver_test.py'),
  env: {'LRUFS_LOAD': bench_load.full_path()},
  depends: bench_load,
  suite: 'unsanitized',
)
