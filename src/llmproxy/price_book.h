#pragma once

#include <memory>

#include "config/daemon_config.h"

namespace paddock::llmproxy {

// The list prices that a daemon goes by: those that it shipped with, and a catalogue's.
class PriceBook {
 public:
  // The configuration may be replaced whenever a task is suspended.
  explicit PriceBook(const config::DaemonConfig& config) : config_(config) {}

  // Takes up what earlier imports left in the file. After an error the shipped list counts.
  Status open(std::string path);

  // Null stands for the shipped list, which is not parsed until a price is needed.
  std::shared_ptr<const policy::PriceList> changed_list() const;
  const policy::PriceList& list() const;

  // Both last, and change nothing if they fail.
  Status import(const std::vector<policy::Listing>& catalogue);
  Status forget_imports();

 private:
  const config::DaemonConfig& config_;
  std::string path_;
  std::shared_ptr<const policy::PriceList> imported_;
};

}  // namespace paddock::llmproxy
