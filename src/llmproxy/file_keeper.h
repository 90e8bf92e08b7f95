#pragma once

#include <memory>

#include "base/async.h"
#include "base/text.h"

namespace paddock::llmproxy {

// Keeps a jail's files as they are at each model request, and follows when its tools run.
class FileKeeper {
 public:
  struct Turn {
    std::int64_t number = 0;
    std::optional<std::int64_t> parent;
    Strings answered;  // the ids of the calls whose results its request brings
    bool offers_tools = false;
    bool calls_tools = false;
  };

  // Destroying it without a turn discards the files.
  class Ticket {
   public:
    virtual ~Ticket() = default;
    virtual void assign(const Turn& turn) = 0;
  };

  virtual ~FileKeeper() = default;
  // Begins while the provider thinks. Null if no files are kept.
  virtual std::unique_ptr<Ticket> begin() = 0;
  // False if the turn's files are still being kept after that time, so that its tools must wait.
  virtual Task<bool> wait_for(std::int64_t turn, Duration timeout) = 0;
  // After that, with the ids of the calls that the agent is about to get.
  virtual void release(std::int64_t turn, Strings calls) = 0;
};

}  // namespace paddock::llmproxy
