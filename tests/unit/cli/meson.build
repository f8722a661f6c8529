test(
  'cli',
  executable(
    'cli_test',
    'arguments_test.cpp',
    'control_test.cpp',
    'import_plan_test.cpp',
    'log_test.cpp',
    'mount_lock_test.cpp',
    'mount_table_test.cpp',
    'read_only_test.cpp',
    dependencies: [cli_dep, support_dep],
  ),
  env: support_env,
  depends: lrufs,
  protocol: 'gtest',
  timeout: 300,
)
