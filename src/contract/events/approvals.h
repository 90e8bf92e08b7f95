#pragma once

#include "contract/events/kinds.h"

// The events of what a person is asked.

namespace paddock::events {

struct ApprovalRequested {
  std::string approval;
  std::string of;
  std::string summary;
  std::string rule;
  std::string digest;

  Fields fields() {
    return {FIELD(approval), FIELD(of), FIELD(summary), FIELD(rule), FIELD(digest)};
  }
};
inline constexpr Kind<ApprovalRequested> approval_requested{"approval.requested"};

struct ApprovalAnswered {
  std::string approval;
  std::string summary;
  std::string scope;
  std::string by;
  std::string via;
  std::string reason;

  Fields fields() {
    return {FIELD(approval), FIELD(summary), FIELD(scope),
            FIELD(by),       FIELD(via),     FIELD(reason).omissible()};
  }
};
inline constexpr Kind<ApprovalAnswered> approval_granted{"approval.granted"};
inline constexpr Kind<ApprovalAnswered> approval_denied{"approval.denied"};

struct ApprovalLapsed {
  std::string approval;
  std::string why;

  Fields fields() { return {FIELD(approval), FIELD(why)}; }
};
inline constexpr Kind<ApprovalLapsed> approval_expired{"approval.expired"};
inline constexpr Kind<ApprovalLapsed> approval_withdrawn{"approval.withdrawn"};

struct ApprovalForgotten {
  std::string approval;
  std::string by;

  Fields fields() { return {FIELD(approval), FIELD(by)}; }
};
inline constexpr Kind<ApprovalForgotten> approval_forgotten{"approval.forgotten"};

}  // namespace paddock::events
