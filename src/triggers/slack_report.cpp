#include "triggers/slack_report.h"

#include "triggers/slack_text.h"

namespace paddock::triggers {
namespace {

constexpr Duration between_showings = 2s;

}  // namespace

Task<Status> SlackReport::show_approvals(std::string sandbox_id) {
  std::map<std::string, JsonObject> messages;
  for (const approvals::Approval* approval : approvals_.open()) {
    if (approval->asker.id == sandbox_id && !board_.has(approval->id))
      messages[approval->id] = slack_question(approval->view());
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
  const JsonObject working = slack_stoppable(
      fmt::format("_Working_{}{}", queue, account_.progress()), std::to_string(job));
  if (is_from_slack() && std::chrono::steady_clock::now() >= next_showing_) {
    CO_TRY(co_await board_.show(status, working));
    CO_TRY(co_await board_.show_pages(account_.answer));
    next_showing_ = std::chrono::steady_clock::now() + between_showings;
  }
  co_return co_await show_approvals(sandbox_id);
}

Task<Status> SlackReport::show_result(std::string sandbox_id, contract::TriggerResult result) {
  const std::string error = result.error.value_or("");
  std::string text = result.output;
  if (!is_from_slack()) text = fmt::format("**{}**\n{}\n{}", origin_, error, trim(text));
  const std::string status = "status";
  const JsonObject ending = slack_message((error.empty() ? "_Done_" : error) + account_.progress());
  if (is_from_slack() && !board_.has(status)) CO_TRY(co_await board_.show(status, ending));
  CO_TRY(co_await board_.show_pages(text));
  if (is_from_slack()) CO_TRY(co_await board_.show(status, ending));
  co_return co_await show_approvals(sandbox_id);
}

}  // namespace paddock::triggers
