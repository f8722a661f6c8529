test(
  'report',
  executable('report_test', 'report_test.cpp', dependencies: [report_dep, gtest, test_json]),
  protocol: 'gtest',
)
