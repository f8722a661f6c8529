# What `meson install` puts beside the program.

install_data(
  'completion.bash',
  rename: 'lrufs',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)
install_data(
  'completion.zsh',
  rename: '_lrufs',
  install_dir: get_option('datadir') / 'zsh/site-functions',
)

subdir('system')
subdir('user')

scdoc = find_program('scdoc', required: false)
if scdoc.found()
  custom_target(
    input: 'lrufs.1.scd',
    output: 'lrufs.1',
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
else
  warning('The man page will not be installed, as scdoc is missing.')
endif
