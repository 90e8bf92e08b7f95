#pragma once

#include <gtest/gtest.h>

#include <utility>

#include "e2e/harness/catalogue.h"

namespace paddock::e2e {

// Runs a case in a world of its own, and reports what its checks recorded.
class ScriptedTest : public testing::Test {
 public:
  explicit ScriptedTest(Case test) : case_(std::move(test)) {}
  void TestBody() override;

 private:
  Case case_;
};

}  // namespace paddock::e2e
