#pragma once

#include <memory>

#include "base/async.h"

namespace paddock::llmproxy {

// Keeps a jail's files as they are at each model request.
class FileKeeper {
 public:
  // Destroying it without a turn discards the files.
  class Ticket {
   public:
    virtual ~Ticket() = default;
    virtual void assign(std::int64_t turn) = 0;
  };

  virtual ~FileKeeper() = default;
  // Begins while the provider thinks. Null if no files are kept.
  virtual std::unique_ptr<Ticket> begin() = 0;
  // False if the turn's files are still being kept after that time, so that its tools must wait.
  virtual Task<bool> wait_for(std::int64_t turn, Duration timeout) = 0;
};

}  // namespace paddock::llmproxy
