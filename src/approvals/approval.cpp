#include "approvals/approval.h"

#include "base/log.h"

namespace paddock::approvals {

contract::Approval Approval::view() const {
  return {.id = id,
          .sandbox = asker.name,
          .sandbox_id = asker.id,
          .owner = asker.owner,
          .kind = question.kind,
          .summary = question.summary,
          .rule = question.rule,
          .details = question.details,
          .waiting = waiting,
          .created_at = format_time(created_at),
          .expires_at = format_time(expires_at)};
}

}  // namespace paddock::approvals
