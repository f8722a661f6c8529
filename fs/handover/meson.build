handover_lib = static_library(
  'handover',
  'message.cpp',
  'successor.cpp',
  'supervisor.cpp',
  'terms.cpp',
  include_directories: root,
  dependencies: [control_dep, threads],
)
handover_dep = declare_dependency(link_with: handover_lib, dependencies: [control_dep, threads])
