// Lists the functions of tests/e2e/*_test.sh as GoogleTest tests. An argument names another folder.

#include <gtest/gtest.h>

#include <iostream>

#include "e2e/harness/catalogue.h"
#include "e2e/harness/scripted.h"

int main(int argc, char** argv) {
  using namespace paddock::e2e;
  testing::InitGoogleTest(&argc, argv);
  const auto cases = find_cases(argc > 1 ? argv[1] : "tests/e2e");
  if (!cases) {
    std::cerr << cases.error().message << '\n';
    return 1;
  }
  for (const Case& test : *cases) {
    testing::RegisterTest(test.listed_suite().c_str(), test.name.c_str(), nullptr, nullptr,
                          test.file.c_str(), test.line, [test] { return new ScriptedTest(test); });
  }
  const int outcome = RUN_ALL_TESTS();
  // CTest may still list a test that has been renamed.
  if (!GTEST_FLAG_GET(list_tests) && testing::UnitTest::GetInstance()->test_to_run_count() == 0) {
    std::cerr << "No test matches " << GTEST_FLAG_GET(filter) << '\n';
    return 1;
  }
  return outcome;
}
