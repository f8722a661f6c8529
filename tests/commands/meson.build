test(
  'commands',
  executable(
    'commands_test',
    'import_test.cpp',
    'managing_test.cpp',
    'mounting_test.cpp',
    'paths_test.cpp',
    'recovery_test.cpp',
    'usage_test.cpp',
    'users_test.cpp',
    cpp_args: '-DLRUFS_SOURCE="@0@"'.format(meson.project_source_root()),
    dependencies: support_dep,
  ),
  env: support_env,
  depends: lrufs,
  protocol: 'gtest',
  timeout: 600,
)
