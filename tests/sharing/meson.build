test(
  'sharing',
  executable(
    'sharing_test',
    'fleet.cpp',
    'fetch_test.cpp',
    'fetch_command_test.cpp',
    'remote_name_test.cpp',
    'download_test.cpp',
    'upload_test.cpp',
    'network_test.cpp',
    'origin_test.cpp',
    'tools_test.cpp',
    is_sanitized ? [] : ['memory_test.cpp'],
    # Last, because a restarted SeaweedFS holds up writes for a while.
    'faults_test.cpp',
    cpp_args: '-DLRUFS_FORMATS="@0@"'.format(meson.project_source_root() / 'tests/formats'),
    dependencies: servers_dep,
  ),
  env: support_env,
  protocol: 'gtest',
  timeout: 600,
)
