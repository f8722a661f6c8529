test(
  'fuse',
  executable('fuse_test', 'spinner_test.cpp', dependencies: [fuse_dep, support_dep]),
  protocol: 'gtest',
)
