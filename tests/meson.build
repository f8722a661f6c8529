gtest = [
  dependency('gtest', main: true, include_type: 'system'),
  dependency('gmock', include_type: 'system'),
]

subdir('support')
subdir('unit/policy')
subdir('unit/store')
subdir('unit/remote')
subdir('unit/cache')
subdir('unit/report')
subdir('unit/cli')
subdir('mount')
subdir('tools')
subdir('bench')
subdir('fuzz')
