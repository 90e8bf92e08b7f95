#pragma once

#include "base/json.h"
#include "contract/messages/approvals.h"

// Slack's messages. What an agent wrote can mention nobody, and is never part of a button.

namespace paddock::triggers {

// The text as the messages that it takes, up to ten.
std::vector<JsonObject> slack_pages(std::string_view markdown);
bool fits_slack(std::string_view markdown);
JsonObject slack_message(std::string_view text);

// The message with a Stop button for that job below it.
JsonObject slack_stoppable(std::string_view text, const std::string& job);

// `approval` is as the control API shows it. Only what fits whole can be approved.
JsonObject slack_question(const contract::Approval& approval);

// What a person typed, without Slack's escapes and the mention of the bot.
std::string from_slack(std::string text, const std::string& bot);

}  // namespace paddock::triggers
