control_lib = static_library(
  'control',
  'address.cpp',
  'answers.cpp',
  'channel.cpp',
  'client.cpp',
  'mount_table.cpp',
  'request.cpp',
  'server.cpp',
  include_directories: root,
  dependencies: [report_dep, threads],
)
control_dep = declare_dependency(link_with: control_lib, dependencies: [report_dep, threads])
