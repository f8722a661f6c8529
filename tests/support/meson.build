test_json = dependency('nlohmann_json', include_type: 'system')

# Drives the built program from outside: its command line and ordinary file calls.
support_dep = declare_dependency(
  link_whole: static_library(
    'support',
    'files.cpp',
    'mount.cpp',
    'process.cpp',
    'sanitizer_reports.cpp',
    'scratch.cpp',
    'waiting.cpp',
    include_directories: root,
    dependencies: [gtest, test_json, threads],
  ),
  include_directories: root,
  dependencies: [gtest, test_json, threads],
)

# For each test() that uses support_dep.
support_env = {'LRUFS': meson.project_build_root() / 'lrufs'}
