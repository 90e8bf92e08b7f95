#pragma once

#include <memory>
#include <string>

#include "http/message.h"

namespace paddock::mcp {

// Reads as much of a request as it takes to tell whether it matters to the gate.
class Intake {
 public:
  // `held` counts the bytes of all of a jail's intakes.
  explicit Intake(size_t& held) : held_(held) {}
  Intake(const Intake&) = delete;
  ~Intake() { held_ -= counted_; }

  // Leaves the request with a body that gives the same bytes. Fails if they might hide a call.
  Task<Status> take(http::Request& request, bool always_whole);

  // The whole body, if it names a method that matters; else empty.
  const std::string& text() const { return text_; }
  bool may_be_call() const { return may_be_call_; }
  // A call turned up in a body that was already on its way, and was cut off before it.
  bool was_cut() const { return *cut_; }

 private:
  Task<Status> take_coded(http::Request& request, Strings codings);
  Status count(size_t size);

  size_t& held_;
  size_t counted_ = 0;
  std::string text_;
  bool may_be_call_ = false;
  std::shared_ptr<bool> cut_ = std::make_shared<bool>(false);
};

}  // namespace paddock::mcp
