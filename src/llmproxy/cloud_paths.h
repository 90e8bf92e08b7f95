#pragma once

#include "llmproxy/dialect.h"

// Anthropic's Messages API as the clouds serve it, with the model in the path and not in the body.

namespace paddock::llmproxy {

struct CloudPath {
  Operation operation = Operation::Other;
  std::string_view model;  // a slice of the path; empty where the body names it
  bool is_bedrock = false;
  bool is_framed = false;  // it asks for a stream, which comes in AWS's frames
};

// `path` is as for Dialect::operation.
CloudPath read_cloud_path(std::string_view path);

}  // namespace paddock::llmproxy
