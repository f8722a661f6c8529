# Only the quick ones; docs/tools.md says how to run them all.
test(
  'tools',
  find_program('run.py'),
  args: '--quick',
  env: support_env,
  suite: 'unsanitized',
  timeout: 600,
)
