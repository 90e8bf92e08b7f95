#include "triggers/slack/api.h"

#include <algorithm>

#include "config/daemon_config.h"

namespace paddock::triggers {
namespace {

constexpr int max_tries = 5;
constexpr Duration between_posts = 1100ms;  // in one channel
constexpr Duration between_calls = 1250ms;  // of another method, which may have 50 a minute
constexpr Duration longest_post = 60s;
constexpr Duration unnamed_pause = 30s;  // after a 429 without Retry-After
constexpr const char* posting = "chat.postMessage";

}  // namespace

// The daemon before this one may have posted a moment ago, in any channel.
SlackApi::SlackApi(const Facilities& facilities)
    : facilities_(facilities), free_at_{{posting, Clock::now() + between_posts}} {}

Task<> SlackApi::take_turn(std::string method, std::string lane, Duration length) {
  for (;;) {
    std::erase_if(free_at_, [](const auto& entry) { return entry.second <= Clock::now(); });
    if (!free_at_.contains(lane) && !free_at_.contains(method)) break;
    co_await sleep_for(50ms);
  }
  free_at_[lane] = Clock::now() + length;
}

Task<Result<Json>> SlackApi::call(std::string method, JsonObject arguments) {
  const config::SlackConfig config = facilities_.config.triggers.slack;
  const policy::Source source = method.starts_with("apps.") ? config.app_token : config.bot_token;
  if (!source) co_return fail(Fault::Invalid, "Slack is no longer configured");
  CO_ASSIGN(const Secret token, co_await read_secret(facilities_, source));
  http::Headers headers;
  headers.add("Authorization", fmt::format("Bearer {}", token.reveal()));
  const Json body = std::move(arguments);
  const bool is_post = method == posting;
  const std::string lane =
      is_post ? fmt::format("{} {}", method, text_of(body, "channel")) : method;
  for (int attempt = 0; attempt < max_tries; ++attempt) {
    co_await take_turn(method, lane, is_post ? longest_post : between_calls);
    auto sent = co_await post_json(facilities_, config.api_url + method, headers, to_text(body));
    // The pause runs from the reply, or a slow post could arrive just before the next.
    if (is_post) free_at_[lane] = Clock::now() + between_posts;
    CO_ASSIGN(const auto reply, std::move(sent));
    if (reply.status == 429) {
      const Duration pause = reply.headers.has("retry-after") ? reply.retry_after : unnamed_pause;
      free_at_[method] = Clock::now() + std::clamp<Duration>(pause, 1s, http::Holds::longest);
      continue;
    }
    const auto answer = parse_json(reply.body);
    if (reply.status != 200 || !answer)
      co_return fail("{} got the status {}", method, reply.status);
    if (flag_of(*answer, "ok")) co_return *answer;
    const std::string why = printable(shorten(text_of(*answer, "error"), 100));
    const bool may_pass = contains(Strings{"internal_error", "fatal_error", "service_unavailable",
                                           "request_timeout", "ratelimited"},
                                   why);
    co_return fail(may_pass ? Fault::Failed : Fault::Invalid, "Slack refused {}: {}", method, why);
  }
  co_return fail("Slack keeps limiting {}", method);
}

}  // namespace paddock::triggers
