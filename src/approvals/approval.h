#pragma once

#include "contract/messages/approvals.h"
#include "policy/gate.h"

namespace paddock::approvals {

// The sandbox that asks.
struct Asker {
  std::string id;
  std::string name;
  std::string owner;
  std::string profile_name;
};

// A question to a person, which any number of equal requests wait on.
struct Approval {
  std::string id;
  Asker asker;
  policy::Ask question;
  std::int64_t created_at = 0;
  std::int64_t expires_at = 0;
  std::int64_t waiting = 0;

  // As the control API and announcements show it.
  contract::Approval view() const;
};

}  // namespace paddock::approvals
