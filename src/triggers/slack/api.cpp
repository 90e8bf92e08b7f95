#include "triggers/slack/api.h"

#include <algorithm>

#include "config/daemon_config.h"
#include "policy/url.h"

namespace paddock::triggers {
namespace {

constexpr int max_tries = 5;
constexpr Duration between_posts = 1100ms;      // in one channel
constexpr Duration between_calls = 1250ms;      // of another method, which may have 50 a minute
constexpr Duration between_file_calls = 650ms;  // which may have 100
constexpr Duration longest_transfer = 2min;
constexpr Duration longest_post = 60s;
constexpr Duration unnamed_pause = 30s;  // after a 429 without Retry-After
constexpr const char* posting = "chat.postMessage";

// Slack reads JSON for the methods that post, and forms for all.
std::string as_form(const JsonObject& arguments) {
  Strings pairs;
  pairs.reserve(arguments.size());
  for (const auto& [name, value] : arguments) {
    const std::string text = value.is_string() ? std::string(value.get_string()) : to_text(value);
    pairs.push_back(fmt::format("{}={}", std::string_view(name), percent_encode(text)));
  }
  return join(pairs, "&");
}

Error refusal_of(const std::string& method, const Json& answer) {
  const std::string why = printable(shorten(text_of(answer, "error"), 100));
  if (why == "missing_scope") {
    return fail(Fault::Invalid,
                "the Slack app lacks the scope {}; add it, and install the app again",
                printable(shorten(text_of(answer, "needed"), 100)));
  }
  const bool may_pass = contains(Strings{"internal_error", "fatal_error", "service_unavailable",
                                         "request_timeout", "ratelimited"},
                                 why);
  return fail(may_pass ? Fault::Failed : Fault::Invalid, "Slack refused {}: {}", method, why);
}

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

Task<Result<http::Headers>> SlackApi::authorization(policy::Source source) {
  if (!source) co_return fail(Fault::Invalid, "Slack is no longer configured");
  CO_ASSIGN(const Secret token, co_await read_secret(facilities_, source));
  http::Headers headers;
  headers.add("Authorization", fmt::format("Bearer {}", token.reveal()));
  co_return headers;
}

Result<http::Call> SlackApi::call_of_file_host(std::string method, const std::string& url) const {
  ASSIGN(const policy::Url api, policy::Url::parse(facilities_.config.triggers.slack.api_url));
  const std::string host = "files." + api.endpoint.host;
  const auto named = policy::Url::parse(url);
  if (!named || !named->tls || named->endpoint.host != host ||
      named->endpoint.port != api.endpoint.port)
    return fail("its address is not at {}", host);
  return http::Call{.method = std::move(method),
                    .destination = {true, host, api.endpoint.port},
                    .target = named->target,
                    .timeout = longest_transfer,
                    .tries = 2};
}

Task<Result<http::Reply>> SlackApi::get_file(std::string url, size_t limit) {
  CO_ASSIGN(http::Call call, call_of_file_host("GET", url));
  CO_ASSIGN(call.headers, co_await authorization(facilities_.config.triggers.slack.bot_token));
  call.limit = limit;
  call.needs_plain_reply = true;
  CO_ASSIGN(http::Reply reply, co_await facilities_.client.fetch(std::move(call)));
  if (reply.status != 200) co_return fail("Slack's file host answered {}", reply.status);
  co_return reply;
}

// The URL is the permission, so the token stays here.
Task<Status> SlackApi::put_file(std::string url, std::string bytes) {
  CO_ASSIGN(http::Call call, call_of_file_host("POST", url));
  call.headers.add("Content-Type", "application/octet-stream");
  call.body = std::move(bytes);
  CO_ASSIGN(const http::Reply reply, co_await facilities_.client.fetch(std::move(call)));
  if (reply.status != 200) co_return fail("Slack's file host answered {}", reply.status);
  co_return done;
}

Task<Result<Json>> SlackApi::call(std::string method, JsonObject arguments) {
  const config::SlackConfig config = facilities_.config.triggers.slack;
  const policy::Source source = method.starts_with("apps.") ? config.app_token : config.bot_token;
  CO_ASSIGN(http::Headers headers, co_await authorization(source));
  const bool is_for_files = method.starts_with("files.");
  const bool is_form = is_for_files || method.starts_with("conversations.");
  if (is_form) headers.add("Content-Type", "application/x-www-form-urlencoded");
  const std::string body = is_form ? as_form(arguments) : to_text(arguments);
  const Duration pace = is_for_files ? between_file_calls : between_calls;
  const bool is_post = method == posting;
  const std::string lane =
      is_post ? fmt::format("{} {}", method, text_of(arguments, "channel")) : method;
  for (int attempt = 0; attempt < max_tries; ++attempt) {
    co_await take_turn(method, lane, is_post ? longest_post : pace);
    auto sent = co_await post_json(facilities_, config.api_url + method, headers, body);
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
    co_return refusal_of(method, *answer);
  }
  co_return fail("Slack keeps limiting {}", method);
}

}  // namespace paddock::triggers
