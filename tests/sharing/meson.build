test(
  'sharing',
  executable(
    'sharing_test',
    'fleet.cc',
    'fetch_test.cc',
    'upload_test.cc',
    'tools_test.cc',
    # Last, because a restarted SeaweedFS holds up writes for a while.
    'faults_test.cc',
    dependencies: servers_dep,
  ),
  env: support_env,
  protocol: 'gtest',
  timeout: 600,
)
