#include "cli/provider_probe.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/process.h"
#include "cli/output.h"
#include "http/curl_engine.h"
#include "llmproxy/calls.h"
#include "policy/url.h"

namespace paddock::cli {
namespace {

constexpr std::string_view greeting = "Reply with the one word OK.";
constexpr std::string_view task_with_a_tool =
    "RUN: date (first work out which flag makes it print UTC, then call the tool exactly once)";

// Nothing if it needs a variable that is unset.
std::optional<std::string> with_variables(std::string text) {
  static const RE2 innermost(R"((\$\{(\w+)(:-[^${}]*)?\}))");
  std::string whole;
  std::string name;
  std::string otherwise;
  // A value may look like a variable itself, so there is an end to it.
  for (int round = 0; round < 16 && RE2::PartialMatch(text, innermost, &whole, &name, &otherwise);
       ++round) {
    const std::string value = environment_variable(name.c_str());
    if (value.empty() && otherwise.empty()) return std::nullopt;
    text = replace_all(text, whole, value.empty() ? otherwise.substr(2) : value);
  }
  return text;
}

// A check with its blanks filled in, but for the message.
struct Target {
  std::string url;
  std::string model;
  http::Headers headers;
  JsonObject body;

  static std::optional<Target> of(const Json& check) {
    const auto url = with_variables(text_of(check, "url"));
    const auto model = with_variables(text_of(check, "model"));
    if (!url || !model) return std::nullopt;
    for (const Json& name : check.at("needs").as_array()) {
      if (environment_variable(name.as_string().c_str()).empty()) return std::nullopt;
    }
    Target target{replace_all(*url, "@MODEL@", *model), *model, {}, check.at("body").as_object()};
    if (!contains(*url, "@MODEL@")) target.body["model"] = *model;
    target.headers.add("Content-Type", "application/json");
    for (const auto& header : check.at("headers").as_object()) {
      const auto value = with_variables(std::string(header.value().as_string()));
      if (!value) return std::nullopt;
      target.headers.add(header.key(), *value);
    }
    return target;
  }

  std::string body_with(std::string_view text) const {
    return replace_all(to_text(body), R"("@TEXT@")", to_quoted(text));
  }
};

class Probe {
 public:
  Probe(Loop& loop, Target target, policy::Url url, const llmproxy::Dialect& dialect)
      : resolver_(loop),
        engine_(loop, {environment_variable("SSL_CERT_FILE")}),
        target_(std::move(target)),
        url_(std::move(url)),
        dialect_(dialect) {}

  Task<> run() {
    const Result<std::string> answered = co_await plain_call();
    if (!tell("call", answered)) co_return;
    const Result<std::string> denied = co_await denied_call();
    if (!tell("denied tool", denied)) co_return;
    const Result<std::string> accepted = co_await history_again();
    tell("history", accepted);
  }

 private:
  static bool tell(std::string_view step, const Result<std::string>& found) {
    const JsonObject line{{"name", step},
                          {"ok", static_cast<bool>(found)},
                          {"detail", found ? *found : found.error().message}};
    print(to_text(line) + "\n");
    return static_cast<bool>(found);
  }

  Task<Result<std::string>> plain_call() {
    CO_TRY(co_await ask(target_.body_with(greeting)));
    co_return "the provider took the key, and Paddock recorded its reply";
  }

  Task<Result<std::string>> denied_call() {
    const std::string body = target_.body_with(task_with_a_tool);
    CO_ASSIGN(const llmproxy::WireReply reply, co_await ask(body));
    CO_ASSIGN(const llmproxy::Calls calls, reply.calls());
    if (!calls.empty()) co_return fail("a call that the rules deny reached the jail");
    CO_ASSIGN(const Strings answer, reply.messages());
    if (!contains(join(answer, ""), "Paddock did not let"))
      co_return fail("the model called no tool, so there was nothing to deny");
    CO_ASSIGN(const llmproxy::ModelRequest asked,
              dialect_.parse_request(url_.target.substr(0, url_.target.find('?')), body));
    history_.assign(asked.parts.messages.begin(), asked.parts.messages.end());
    history_.insert(history_.end(), answer.begin(), answer.end());
    co_return "the model called a tool, and the jail got a notice in its place";
  }

  Task<Result<std::string>> history_again() {
    CO_ASSIGN(const std::string body, dialect_.with_earlier(target_.body_with(greeting), history_));
    CO_TRY(co_await ask(body));
    co_return fmt::format("the provider accepts that reply back; it has {}thinking",
                          has_thinking() ? "" : "no ");
  }

  bool has_thinking() const {
    return std::ranges::any_of(history_, [&](const std::string& message) {
      return std::ranges::any_of(dialect_.transcribe(message), [](const Json& part) {
        return text_of(part, "kind") == "thinking";
      });
    });
  }

  Task<Result<llmproxy::WireReply>> ask(std::string body) {
    CO_ASSIGN(const http::Resolution found, co_await resolver_.resolve(url_.endpoint.host));
    const http::Call call{.method = "POST",
                          .destination = {url_.tls, url_.endpoint.host, url_.endpoint.port},
                          .target = url_.target,
                          .headers = target_.headers,
                          .body = std::move(body),
                          .timeout = 5min,
                          .limit = 16 * mib};
    const http::Try attempt{call, std::chrono::steady_clock::now() + call.timeout, nullptr,
                            found.addresses};
    CO_ASSIGN(http::Reply reply, co_await engine_.send(attempt));
    if (reply.status / 100 != 2)
      co_return fail("status {}: {}", reply.status, shorten(trim(reply.body), 600));
    const bool streamed = !trim(reply.body).starts_with('{');
    llmproxy::WireReply wire{&dialect_, streamed, std::move(reply.body)};
    CO_TRY(wire.messages());
    co_return wire;
  }

  http::Resolver resolver_;
  http::CurlEngine engine_;
  Target target_;
  policy::Url url_;
  const llmproxy::Dialect& dialect_;
  Strings history_;
};

Status send_to(const Target& target) {
  ASSIGN(const policy::Url url, policy::Url::parse(target.url));
  const llmproxy::Dialect* dialect =
      llmproxy::dialect_for_path(url.target.substr(0, url.target.find('?')));
  if (dialect == nullptr) return fail("{} is no model route that Paddock knows", target.url);
  Loop loop;
  Probe client(loop, target, url, *dialect);
  loop.run(client.run());
  return done;
}

}  // namespace

std::string probe_orders(const policy::ProviderChecks& checks, bool send) {
  JsonArray list;
  for (const auto& [name, check] : checks) {
    JsonObject headers;
    for (const auto& [header, value] : check.headers) headers[header] = value;
    JsonObject body;
    for (const auto& [member, text] : check.body) {
      if (const auto value = parse_json(text)) body[member] = *value;
    }
    list.push_back(JsonObject{{"name", name},
                              {"url", check.url},
                              {"model", check.model},
                              {"needs", JsonArray(check.needs.begin(), check.needs.end())},
                              {"headers", std::move(headers)},
                              {"body", std::move(body)}});
  }
  return to_text(JsonObject{{"send", send}, {"checks", std::move(list)}});
}

Result<int> probe(std::string_view orders) {
  ASSIGN(const Json given, parse_json(orders));
  for (const Json& check : given.at("checks").as_array()) {
    const std::optional<Target> target = Target::of(check);
    if (!target) continue;
    if (given.at("send").as_bool()) {
      TRY(send_to(*target));
      continue;
    }
    const JsonObject line{
        {"name", text_of(check, "name")}, {"url", target->url}, {"model", target->model}};
    print(to_text(line) + "\n");
  }
  return 0;
}

}  // namespace paddock::cli
