report_lib = static_library(
  'report',
  'changes.cpp',
  'entries.cpp',
  'explanation.cpp',
  'json.cpp',
  'metrics.cpp',
  'removals.cpp',
  'stats.cpp',
  'words.cpp',
  include_directories: root,
  dependencies: [cache_dep, fmt, dependency('nlohmann_json', include_type: 'system')],
)
report_dep = declare_dependency(link_with: report_lib, dependencies: [cache_dep, fmt])
