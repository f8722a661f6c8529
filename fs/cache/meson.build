cache_lib = static_library('cache', 'printable.cpp', include_directories: root)
cache_dep = declare_dependency(link_with: cache_lib, include_directories: root)
