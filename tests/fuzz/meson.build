test(
  'decoders',
  executable(
    'decoders_test',
    'decoders.cpp',
    'decoders_test.cpp',
    cpp_args: '-DLRUFS_FUZZ_INPUTS="@0@"'.format(meson.current_source_dir() / 'inputs'),
    dependencies: [store_dep, support_dep],
  ),
  protocol: 'gtest',
)
