test(
  'fuse',
  executable(
    'fuse_test',
    'call_watch_test.cpp',
    'cores_test.cpp',
    'turn_rules_test.cpp',
    'turns_test.cpp',
    dependencies: [fuse_dep, support_dep],
  ),
  protocol: 'gtest',
)
