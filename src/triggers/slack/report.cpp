#include "triggers/slack/report.h"

#include "triggers/slack/approval_channels.h"
#include "triggers/slack/text.h"

namespace paddock::triggers {
namespace {

constexpr Duration between_showings = 2s;

}  // namespace

std::string SlackReport::markdown_of(const contract::TriggerResult& result) const {
  if (is_from_slack()) return result.output;
  return fmt::format("**{}**\n{}\n{}", origin_, result.error.value_or(""), trim(result.output));
}

bool SlackReport::has_room_for(const contract::TriggerResult& result) const {
  return fits_slack(markdown_of(result));
}

Task<Status> SlackReport::show_notice(std::string text) {
  const std::string key = "notice";
  const JsonObject message = slack_message(text);
  co_return co_await board_.show(key, message);
}

Task<Status> SlackReport::show_omissions(Strings lines) {
  if (lines.empty()) co_return done;
  const std::string key = "omissions";
  const JsonObject message = slack_list("Left out:", lines);
  co_return co_await board_.show(key, message);
}

Task<Status> SlackReport::show_approvals(std::string sandbox_id) {
  std::vector<approvals::Approval> unasked;
  for (const approvals::Approval* approval : facilities_.approvals.open()) {
    if (approval->asker.id == sandbox_id && !board_.has(approval->id)) unasked.push_back(*approval);
  }
  std::map<std::string, JsonObject> messages;
  for (const approvals::Approval& approval : unasked) {
    JsonObject question = co_await question_for(facilities_, approval);
    messages[approval.id] = std::move(question);
  }
  for (const auto& [id, sentence] : account_.outcomes) {
    if (board_.has(id)) messages[id] = slack_message(sentence);
  }
  for (const auto& [id, message] : messages) CO_TRY(co_await board_.show(id, message));
  co_return done;
}

Task<Status> SlackReport::show_progress(std::string sandbox_id, std::int64_t job,
                                        std::int64_t waiting) {
  const std::string status = "status";
  const std::string queue = waiting > 0 ? fmt::format(" (messages waiting: {})", waiting) : "";
  if (is_from_slack() && std::chrono::steady_clock::now() >= next_showing_) {
    const JsonObject working = slack_stoppable(
        slack_message(queue + account_.progress(tools_), "Working"), std::to_string(job));
    CO_TRY(co_await board_.show(status, working));
    CO_TRY(co_await board_.show_pages(account_.answer));
    next_showing_ = std::chrono::steady_clock::now() + between_showings;
  }
  co_return co_await show_approvals(sandbox_id);
}

Task<Status> SlackReport::show_result(std::string sandbox_id, contract::TriggerResult result) {
  const std::string error = result.error.value_or("");
  const std::string text = markdown_of(result);
  const std::string status = "status";
  const JsonObject ending =
      slack_message(error + account_.progress(tools_), error.empty() ? "Done" : "");
  if (is_from_slack() && !board_.has(status)) CO_TRY(co_await board_.show(status, ending));
  CO_TRY(co_await board_.show_pages(text));
  if (is_from_slack()) CO_TRY(co_await board_.show(status, ending));
  co_return co_await show_approvals(sandbox_id);
}

}  // namespace paddock::triggers
