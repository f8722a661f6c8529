test(
  'handover',
  executable(
    'handover_tests',
    '../mount/steps.cpp',
    'daemons.cpp',
    'eviction_test.cpp',
    'keep_alive_test.cpp',
    'reload_test.cpp',
    dependencies: [support_dep, daemon_dep],
  ),
  env: support_env,
  depends: lrufs,
  protocol: 'gtest',
  timeout: 600,
)

test(
  'endurance',
  find_program('endurance.py'),
  env: support_env,
  depends: lrufs,
  suite: 'unsanitized',
  timeout: 600,
)
