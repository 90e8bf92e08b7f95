#pragma once

#include "egress/secret_set.h"
#include "triggers/slack/files.h"

namespace paddock::triggers {

// The folder of an agent's home whose files go to its thread. No link in the home is followed.
// Its functions are for a worker.
class Outbox {
 public:
  static constexpr const char* folder = "outbox";
  static constexpr const char* sent = "slack/sent";
  static constexpr const char* unsent = "slack/unsent";

  explicit Outbox(std::string home) : home_(std::move(home)) {}

  Status make() const;
  Result<Strings> names() const;
  // Fails for what may not leave: all but a plain file, and one that holds any of the secrets.
  Result<SlackFile> read(
      const std::string& name,
      const std::vector<std::shared_ptr<const egress::SecretSet>>& secrets) const;
  // Moves it to `sent` or `unsent`, so that it is dealt with once.
  Status put_away(const std::string& name, const std::string& place) const;

 private:
  Result<Fd> open(int flags) const;

  std::string home_;
};

}  // namespace paddock::triggers
