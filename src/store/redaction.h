#pragma once

#include <memory>
#include <string>

namespace paddock::store {

// Replaces a jail's secrets by their placeholders. It never changes, so any thread may use it.
class Redaction {
 public:
  virtual ~Redaction() = default;

  // Valid JSON stays valid. False if it held no secret, and then no byte has changed.
  virtual bool in_json(std::string& json) const = 0;
  // The same, and also for a secret that shorten() has cut.
  virtual bool in_excerpts(std::string& json) const = 0;
};

class RedactionSource {
 public:
  virtual ~RedactionSource() = default;

  // For the secrets that are known by now; null if there are none. Only on the loop's thread.
  virtual std::shared_ptr<const Redaction> redaction() = 0;
};

}  // namespace paddock::store
