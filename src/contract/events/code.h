#pragma once

#include "contract/events/kinds.h"

// The events of cells of code.

namespace paddock::events {

struct CodeRun {
  std::string context;
  std::string code;
  std::string by;

  Fields fields() { return {FIELD(context), FIELD(code), FIELD(by)}; }
};
inline constexpr Kind<CodeRun> code_run{"code.run"};

}  // namespace paddock::events
