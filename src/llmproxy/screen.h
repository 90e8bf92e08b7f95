#pragma once

#include <memory>
#include <string>

#include "http/message.h"
#include "store/redaction.h"

namespace paddock::llmproxy {

// Keeps a jail's secrets out of what goes to a model, and out of the history.
class Screen : public store::RedactionSource {
 public:
  // Ends once every secret that the jail could have read by now is known.
  virtual Task<> catch_up() = 0;
  // Replaces them in a whole body. False if it held none, and then no byte has changed.
  virtual Task<bool> clean(std::string& body, bool is_json) = 0;
  // For a body that is sent as it arrives, with the secrets known by now. It keeps its length.
  virtual std::unique_ptr<http::Body> cleaned(std::unique_ptr<http::Body> body) = 0;
};

}  // namespace paddock::llmproxy
