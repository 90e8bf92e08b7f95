#pragma once

#include <memory>
#include <string>

#include "http/allowance.h"

namespace paddock::mcp {

// Reads as much of a request as it takes to tell whether it matters to the gate.
class Intake {
 public:
  // What all of a jail's intakes may hold together.
  static http::Allowance allowance();

  explicit Intake(const http::Allowance& memory) : held_(memory) {}

  // Leaves the request with a body that gives the same bytes. Fails if they might hide a call.
  Task<Status> take(http::Request& request, bool always_whole);

  // The whole body, if it names a method that matters; else empty.
  const std::string& text() const { return text_; }
  bool may_be_call() const { return may_be_call_; }
  // A call turned up in a body that was already on its way, and was cut off before it.
  bool was_cut() const { return *cut_; }

 private:
  Task<Status> take_coded(http::Request& request, Strings codings);

  http::Allowance::Share held_;
  std::string text_;
  bool may_be_call_ = false;
  std::shared_ptr<bool> cut_ = std::make_shared<bool>(false);
};

}  // namespace paddock::mcp
