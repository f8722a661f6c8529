remote_cache_tests = executable(
  'remote_cache_tests',
  '../cache_fixture.cpp',
  'downloads_test.cpp',
  'mock_bucket.cpp',
  'negative_cache_test.cpp',
  'newest_files_test.cpp',
  'placeholders_test.cpp',
  'prefetcher_test.cpp',
  'remote_fixture.cpp',
  'uploads_test.cpp',
  dependencies: [cache_dep, servers_dep],
  override_options: ['unity_size=16'],
)
test('remote-cache', remote_cache_tests, protocol: 'gtest', timeout: 300)
