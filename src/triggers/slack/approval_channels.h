#pragma once

#include "approvals/approvals.h"
#include "triggers/slack/api.h"

namespace paddock::triggers {

// The message that asks for an approval, with who wants it.
Task<JsonObject> question_for(const Facilities& facilities, approvals::Approval approval);

// Posts the approvals of the callers in `slack.approval_channels`, and then how each has ended.
class ApprovalChannels {
 public:
  ApprovalChannels(const Facilities& facilities, SlackApi& api)
      : facilities_(facilities), api_(api) {}

  Task<> keep_posting();

 private:
  std::string path() const;
  Task<Status> save();
  Task<Status> post(approvals::Approval approval, std::string channel);
  Task<Status> close(std::string id);
  Task<Status> catch_up();

  const Facilities& facilities_;
  SlackApi& api_;
  // The messages that still have buttons, by approval. A file keeps them for the next daemon.
  JsonObject posted_;
};

}  // namespace paddock::triggers
