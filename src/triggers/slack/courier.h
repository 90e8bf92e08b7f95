#pragma once

#include "supervisor/entry.h"
#include "triggers/errand.h"
#include "triggers/slack/outbox.h"

namespace paddock::triggers {

// Carries one run's words and files between its thread and its agent's home. What it cannot carry
// fails no run, and is named in omissions().
class Courier {
 public:
  Courier(Errand& errand, SlackApi& api)
      : facilities_(errand.facilities), api_(api), errand_(errand) {}

  // Before the jail starts. An agent that has its conversation gets only what is new.
  Task<Status> bring(std::string sandbox_id);
  // Learns the secrets that only a running jail's proxy knows.
  void watch(const supervisor::Entry& entry);
  // After the jail has ended.
  Task<Status> hand_back(bool has_succeeded);
  Strings omissions() const;

 private:
  using Secrets = std::vector<std::shared_ptr<const egress::SecretSet>>;

  std::string home_of(const std::string& sandbox_id) const;
  Task<Result<std::string>> bring_file(std::string home, std::string id);
  Task<std::string> bring_files(std::string home, JsonArray files, Strings& left_out);
  Task<Result<Secrets>> secrets_of(Record record);
  Task<Status> send_file(const Outbox& outbox, std::string name, const Secrets& secrets);
  Task<Status> send_files(Record record);
  Task<Status> note_unsent(std::string what, std::string why);

  const Facilities& facilities_;
  SlackApi& api_;
  Errand& errand_;
  std::shared_ptr<const egress::SecretSet> of_the_jail_;
};

}  // namespace paddock::triggers
