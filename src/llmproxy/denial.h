#pragma once

#include <string>

namespace paddock::llmproxy {

// Why a model request is not sent.
struct Denial {
  int status = 400;
  std::string reason;  // a stable word for programs
  std::string why;     // a sentence for people
  std::string fix;     // what the user can do about it, if anything
};

}  // namespace paddock::llmproxy
