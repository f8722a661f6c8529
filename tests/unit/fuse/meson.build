test(
  'fuse',
  executable(
    'fuse_test',
    'call_watch_test.cpp',
    'spinner_test.cpp',
    dependencies: [fuse_dep, support_dep],
  ),
  protocol: 'gtest',
)
