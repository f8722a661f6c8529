test(
  'commands',
  executable(
    'commands_test',
    'import_test.cc',
    'managing_test.cc',
    'mounting_test.cc',
    'recovery_test.cc',
    'usage_test.cc',
    'users_test.cc',
    cpp_args: '-DLRUFS_SOURCE="@0@"'.format(meson.project_source_root()),
    dependencies: support_dep,
  ),
  env: support_env,
  depends: lrufs,
  protocol: 'gtest',
  timeout: 600,
)
