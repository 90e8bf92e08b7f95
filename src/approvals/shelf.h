#pragma once

#include <optional>

#include "approvals/approval.h"
#include "sandbox/kept_secrets.h"

namespace paddock::approvals {

// Keeps approvals for the next daemon. What is asked may hold a secret, so it is not in the
// database: it is encrypted, and lasts no longer than the jail.
class Shelf {
 public:
  struct Item {
    Approval approval;
    std::optional<policy::Verdict> owed;  // an answer that the agent has yet to come for
  };

  Shelf(Workers& workers, KeptSecrets& kept) : workers_(workers), kept_(kept) {}

  // A failure is only logged, since it matters only if the daemon restarts.
  Task<> put(Item item);
  Task<Result<Item>> get(std::string sandbox, std::string id);
  Task<> drop(std::string sandbox, std::string id);

 private:
  Workers& workers_;
  KeptSecrets& kept_;
};

}  // namespace paddock::approvals
