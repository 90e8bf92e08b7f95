#pragma once

#include <memory>
#include <vector>

#include "store/sinks.h"
#include "supervisor/services.h"

namespace paddock::api {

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

std::string heads_path(const supervisor::Services& services);
std::unique_ptr<Sink> heads_sink(const supervisor::Services& services);
// Those that the configuration names just now.
std::vector<std::unique_ptr<Sink>> event_sinks(const supervisor::Services& services);

}  // namespace paddock::api
