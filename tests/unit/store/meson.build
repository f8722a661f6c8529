test(
  'store',
  executable(
    'store_test',
    'driver.cc',
    'model_test.cc',
    dependencies: [store_dep, support_dep, absl, rocksdb],
  ),
  protocol: 'gtest',
  timeout: 600,
)
