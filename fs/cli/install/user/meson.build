configure_file(
  input: 'lrufs.service.in',
  output: 'lrufs@.service',
  configuration: {'BINDIR': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/user',
)
