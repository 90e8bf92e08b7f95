#pragma once

#include "base/json.h"
#include "contract/messages/approvals.h"

// Slack's messages. What an agent wrote can mention nobody, and is never part of a button.

namespace paddock::triggers {

// The text as the messages that it takes, up to ten.
std::vector<JsonObject> slack_pages(std::string_view markdown);
bool fits_slack(std::string_view markdown);
// The text is shown as it is, after the heading in italics.
JsonObject slack_message(std::string_view text, std::string_view heading = "");
// As many of the lines as one message holds, and how many more there are.
JsonObject slack_list(std::string_view heading, const Strings& lines);

// The message with a Stop button for that job below it.
JsonObject slack_stoppable(JsonObject message, const std::string& job);

struct Asking {
  std::string requester;  // these two as in a sandbox's settings
  std::string trigger;
  std::int64_t deadline = 0;
};
// `approval` is as the control API shows it. Only what fits whole can be approved.
JsonObject slack_question(const contract::Approval& approval, const Asking& asking);

// What a person typed, without Slack's escapes and the mention of the bot.
std::string from_slack(std::string text, const std::string& bot);

}  // namespace paddock::triggers
