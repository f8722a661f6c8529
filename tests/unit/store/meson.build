test(
  'store',
  executable(
    'store_test',
    'cleaner_test.cpp',
    'damage_test.cpp',
    'driver.cpp',
    'folder_test.cpp',
    'full_disk_test.cpp',
    'model_test.cpp',
    'power_loss_test.cpp',
    dependencies: [store_dep, support_dep, absl, rocksdb],
  ),
  protocol: 'gtest',
  timeout: 600,
)
