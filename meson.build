project(
  'lrufs',
  'cpp',
  version: '0.3.0',
  meson_version: '>= 0.61',
  default_options: [
    'cpp_std=c++20',
    'optimization=2',
    'debug=false',
    'warning_level=2',
    # Parsing the libraries' headers is most of the build, so sources share translation units.
    'unity=on',
    'unity_size=8',
  ],
)

cpp = meson.get_compiler('cpp')
add_project_arguments(
  '-Wshadow',
  '-Wconversion',
  '-Wno-sign-conversion',
  '-Wno-missing-field-initializers',
  '-D_FILE_OFFSET_BITS=64',
  language: 'cpp',
)
# When it optimises, GCC 12 reports overlapping copies inside std::string (GCC bug 105329) and
# overflows inside fmt, neither of which can happen.
if cpp.get_id() == 'gcc' and cpp.version().version_compare('<13')
  add_project_arguments('-Wno-restrict', '-Wno-stringop-overflow', language: 'cpp')
endif

root = include_directories('.')
threads = dependency('threads')
# The least versions are those of Debian 12, the oldest system that lrufs is tested on.
if cpp.get_id() == 'gcc' and cpp.version().version_compare('<12')
  error('lrufs needs GCC 12 or later, as in Debian 12 or Ubuntu 24.04')
endif
dependency('rocksdb', version: '>= 7.8')
dependency('nlohmann_json', version: '>= 3.11')
fmt = dependency('fmt', version: '>= 9.1', include_type: 'system')
spdlog = dependency('spdlog', version: '>= 1.10', include_type: 'system')
libmount = dependency('mount', version: '>= 2.38', include_type: 'system')
absl = [
  dependency('absl_flat_hash_map', version: '>= 20220623', include_type: 'system'),
  dependency('absl_flat_hash_set', include_type: 'system'),
  dependency('absl_btree', include_type: 'system'),
]
cpp.has_header('tl/expected.hpp', required: true)
cpp.has_header('boost/intrusive/list.hpp', required: true)

subdir('policy')
subdir('store')
subdir('fs')

# Defined here, so that it is built as build/lrufs.
lrufs = executable('lrufs', 'fs/cli/main.cpp', dependencies: cli_dep, install: true)

if get_option('tests')
  subdir('tests')
endif
