gtest = [
  dependency('gtest', main: true, include_type: 'system'),
  dependency('gmock', include_type: 'system'),
]

subdir('support')
optimized_support_dep = support_dep

# Test cases take far longer to optimise than to run.
unoptimized = declare_dependency(compile_args: '-O0')
gtest += unoptimized
support_dep = declare_dependency(dependencies: [support_dep, unoptimized])

subdir('unit/fuse')
subdir('unit/policy')
subdir('unit/store')
subdir('unit/remote')
subdir('unit/cache')
subdir('unit/cache/remote')
subdir('unit/report')
subdir('unit/cli')
subdir('mount')
subdir('crossings')
subdir('faults')
subdir('formats')
subdir('sharing')
subdir('commands')
subdir('handover')
subdir('install')
subdir('tools')
subdir('bench')
subdir('fuzz')
