// Telling of a run: in Slack as it goes, and of its result there or at a URL.

#include "approvals/approvals.h"
#include "base/log.h"
#include "http/retries.h"
#include "http/signatures.h"
#include "triggers/run.h"
#include "triggers/slack_text.h"

namespace paddock::triggers {
namespace {

constexpr Duration between_showings = 2s;
constexpr int max_deliveries = 12;  // over about half an hour

}  // namespace

Task<Status> Run::show_approvals() {
  std::map<std::string, JsonObject> messages;
  for (const approvals::Approval* approval : facilities_.approvals.open()) {
    if (approval->asker.id == sandbox_id_ && !board_.has(approval->id))
      messages[approval->id] = slack_question(approval->view());
  }
  for (const auto& [id, sentence] : account_.outcomes) {
    if (board_.has(id)) messages[id] = slack_message(sentence);
  }
  for (const auto& [id, message] : messages) CO_TRY(co_await board_.show(id, message));
  co_return done;
}

Task<Status> Run::show_progress() {
  const std::string status = "status";
  const JsonObject working = slack_message("_Working_" + account_.progress());
  if (is_from_slack() && std::chrono::steady_clock::now() >= next_showing_) {
    CO_TRY(co_await board_.show(status, working));
    CO_TRY(co_await board_.show_pages(account_.answer));
    next_showing_ = std::chrono::steady_clock::now() + between_showings;
  }
  co_return co_await show_approvals();
}

Task<Status> Run::show_result() {
  const Json& result = member(job_.progress, "result");
  const std::string error = text_of(result, "error");
  std::string text = text_of(result, "output");
  if (!is_from_slack()) text = fmt::format("**{}**\n{}\n{}", job_.origin, error, trim(text));
  const std::string status = "status";
  const bool needs_status =
      is_from_slack() && (board_.has(status) || !flag_of(result, "interrupted"));
  const JsonObject ending = slack_message((error.empty() ? "_Done_" : error) + account_.progress());
  if (needs_status && !board_.has(status)) CO_TRY(co_await board_.show(status, ending));
  CO_TRY(co_await board_.show_pages(text));
  if (needs_status) CO_TRY(co_await board_.show(status, ending));
  co_return co_await show_approvals();
}

Task<Status> Run::post_result() {
  Secret key;
  if (trigger_.url_secret) {
    CO_ASSIGN(const Secret text, co_await read_secret(facilities_, trigger_.url_secret));
    CO_ASSIGN(key, http::webhook_key(text.reveal()));
  }
  JsonObject result = member(job_.progress, "result").as_object();
  result.erase("interrupted");
  result.insert({{"type", "run.finished"},
                 {"trigger", job_.origin},
                 {"delivery", text_of(job_.task, "delivery")}});
  const std::string body = to_text(result);
  http::Headers headers;
  http::sign_webhook(headers, key, job_.lane, now_ms() / 1000, body);
  CO_ASSIGN(const auto reply, co_await post_json(facilities_, trigger_.url, headers, body));
  if (reply.status / 100 != 2) co_return fail("its URL answered {}", reply.status);
  co_return done;
}

// A result that reaches nobody stays in its sandbox.
Task<> Run::deliver(Task<Status> (Run::*attempt)()) {
  for (int count = 1;; ++count) {
    const Status delivered = co_await (this->*attempt)();
    if (delivered) co_return;
    const bool gives_up = count == max_deliveries || delivered.error().kind == Fault::Invalid;
    log_line(fmt::format("cannot deliver the result of {}{}: {}", job_.lane,
                         gives_up ? ", so it is kept" : " yet", delivered.error().message));
    trigger_.keep = trigger_.keep || gives_up;
    if (gives_up) co_return;
    co_await sleep_for(http::pause_after(count));
  }
}

}  // namespace paddock::triggers
