test(
  'formats',
  executable(
    'formats_test',
    'formats_test.cpp',
    cpp_args: '-DLRUFS_FORMATS="@0@"'.format(meson.current_source_dir()),
    dependencies: support_dep,
  ),
  env: support_env,
  protocol: 'gtest',
  timeout: 300,
)
