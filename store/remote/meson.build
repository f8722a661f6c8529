remote_libraries = [
  dependency('libcurl', version: '>= 7.68', include_type: 'system'),
  dependency('libcrypto', include_type: 'system'),
  dependency('expat', include_type: 'system'),
  fmt,
  spdlog,
  threads,
]
remote_lib = static_library(
  'remote',
  'bucket.cpp',
  'digest.cpp',
  'finder.cpp',
  'health.cpp',
  'http.cpp',
  'listings.cpp',
  'object.cpp',
  'settings.cpp',
  'signature.cpp',
  'tier.cpp',
  'uploader.cpp',
  'workers.cpp',
  'xml.cpp',
  include_directories: root,
  dependencies: remote_libraries,
)
remote_dep = declare_dependency(
  link_with: remote_lib,
  include_directories: root,
  dependencies: remote_libraries,
)
