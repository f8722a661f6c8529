test(
  'faults',
  executable(
    'fault_tests',
    'crash_test.cc',
    'damage_test.cc',
    'disk_bound_test.cc',
    'full_disk_test.cc',
    dependencies: support_dep,
  ),
  env: support_env,
  protocol: 'gtest',
  timeout: 600,
)
