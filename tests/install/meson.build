# The scripts that install and release lrufs. The packages themselves are for scripts/prove.
foreach name : ['action', 'bundle', 'release', 'toolchain', 'upgrade']
  test(
    'install-' + name,
    find_program('python3'),
    args: ['-B', files(name + '_test.py')],
    env: support_env,
    depends: lrufs,
    suite: 'unsanitized',
    timeout: 120,
  )
endforeach
