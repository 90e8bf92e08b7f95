#include "triggers/slack/board.h"

#include "triggers/slack/text.h"

namespace paddock::triggers {

Task<Status> Board::show(std::string key, JsonObject message) {
  if (channel_.empty() || shown_[key] == message) co_return done;
  JsonObject arguments = message;
  arguments["channel"] = channel_;
  const bool is_new = !has(key);
  if (!is_new) arguments["ts"] = posted_.at(key);
  // Without a thread, the pages of a result hang from the first.
  const std::string thread =
      thread_.empty() && key.starts_with("page") && has("page 0") ? posted_.at("page 0") : thread_;
  if (is_new && !thread.empty()) arguments["thread_ts"] = thread;
  const std::string method = is_new ? "chat.postMessage" : "chat.update";
  const auto reply = co_await api_.call(method, arguments);
  if (!reply && reply.error().kind != Fault::Invalid) co_return reply.error();
  shown_[key] = std::move(message);
  if (!reply) co_return reply.error();
  if (!is_new) co_return done;
  posted_[key] = text_of(*reply, "ts");
  co_return co_await remember_(posted_);
}

Task<Status> Board::show_pages(std::string markdown) {
  const std::vector<JsonObject> pages = slack_pages(markdown);
  for (size_t i = 0; i < pages.size(); ++i)
    CO_TRY(co_await show(fmt::format("page {}", i), pages[i]));
  co_return done;
}

}  // namespace paddock::triggers
