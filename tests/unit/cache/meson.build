cache_tests = executable(
  'cache_tests',
  'books_test.cpp',
  'cache_fixture.cpp',
  'eviction_test.cpp',
  'printable_test.cpp',
  'settings_test.cpp',
  dependencies: [cache_dep, support_dep],
)
test('cache', cache_tests, protocol: 'gtest', timeout: 300)
