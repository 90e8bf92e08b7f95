#pragma once

#include <memory>
#include <vector>

#include "sandbox/facilities.h"
#include "store/sinks.h"

namespace paddock::audit {

// A place that events and signed heads are shipped to.
class Sink {
 public:
  Sink(std::string setting, std::string cursor)
      : key(std::move(setting)), name(std::move(cursor)) {}
  Sink(const Sink&) = delete;
  virtual ~Sink() = default;

  // Succeeds once all the lines have arrived. After a failure, any of them may have.
  virtual Task<Status> deliver(const std::vector<store::Line>& lines) = 0;

  const std::string key;   // of [audit], for messages
  const std::string name;  // of its cursor
};

std::string heads_path(const Facilities& facilities);
std::unique_ptr<Sink> heads_sink(const Facilities& facilities);
// Those that the configuration names just now.
std::vector<std::unique_ptr<Sink>> event_sinks(const Facilities& facilities);

}  // namespace paddock::audit
