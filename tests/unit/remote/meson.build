# SeaweedFS, a scripted server and a relay, all on loopback. tests/sharing uses them too.
servers_dep = declare_dependency(
  link_with: static_library(
    'servers',
    'mock_server.cpp',
    'relay.cpp',
    'seaweed.cpp',
    cpp_args: '-DSEAWEEDFS_SCRIPT="@0@"'.format(
      meson.project_source_root() / 'tests/sharing/seaweedfs.sh',
    ),
    dependencies: [remote_dep, support_dep.partial_dependency(compile_args: true, includes: true)],
  ),
  dependencies: [remote_dep, support_dep],
)

test(
  'remote',
  executable(
    'remote_test',
    'bucket_test.cpp',
    'credentials_test.cpp',
    'health_test.cpp',
    'link_test.cpp',
    'listings_test.cpp',
    'object_test.cpp',
    'patience_test.cpp',
    'refusal_test.cpp',
    'settings_test.cpp',
    'signature_test.cpp',
    'tier_test.cpp',
    dependencies: servers_dep,
  ),
  protocol: 'gtest',
  timeout: 600,
)
