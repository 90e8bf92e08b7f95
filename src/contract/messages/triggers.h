#pragma once

#include "contract/fields.h"

namespace paddock::contract {

struct TriggerTest {
  std::string event;

  Fields fields() { return {FIELD(event).about("The name of GitHub's event.")}; }
};

struct TriggerResult {
  bool ok = false;
  std::optional<std::string> error;
  std::optional<std::int64_t> exit_code;
  std::string output;
  std::string sandbox;
  bool interrupted = false;

  Fields fields() {
    return {FIELD(ok),     FIELD(error),   FIELD(exit_code),
            FIELD(output), FIELD(sandbox), FIELD(interrupted)};
  }
};

}  // namespace paddock::contract
