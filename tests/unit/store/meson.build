test(
  'store',
  executable(
    'store_test',
    'cleaner_test.cc',
    'damage_test.cc',
    'driver.cc',
    'folder_test.cc',
    'full_disk_test.cc',
    'model_test.cc',
    'power_loss_test.cc',
    dependencies: [store_dep, support_dep, absl, rocksdb],
  ),
  protocol: 'gtest',
  timeout: 600,
)
