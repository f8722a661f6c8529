cache_tests = executable(
  'cache_tests',
  '../util/printable_test.cpp',
  '../util/processes_test.cpp',
  'admin/admin_test.cpp',
  'cache_fixture.cpp',
  'entry/folder_inference_test.cpp',
  'entry/grouper_test.cpp',
  'entry/sums_test.cpp',
  'evict/evictor_test.cpp',
  'evict/limits_test.cpp',
  'evict/remover_test.cpp',
  'evict/victims_test.cpp',
  'persist/page_cache_test.cpp',
  'persist/settings_test.cpp',
  dependencies: [cache_dep, support_dep, rocksdb],
  override_options: ['unity_size=16'],
)
test('cache', cache_tests, protocol: 'gtest', timeout: 300)
