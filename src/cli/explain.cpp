#include "base/or_null.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/profiles.h"
#include "cli/render.h"
#include "egress/dns.h"
#include "policy/explanation.h"

namespace paddock::cli {
namespace {

using policy::Explanation;
using policy::Question;

struct ExplainOptions {
  ProfileOptions profile;
  std::string name;
  Strings request;
  bool json = false;
};

// What `paddock run` would use here, or the named sandbox's own with the options on top.
Task<Result<std::vector<policy::Layer>>> layers_for(Client& client, const ExplainOptions& options) {
  if (options.name.empty()) {
    CO_ASSIGN(const StateFolder state, StateFolder::from_environment());
    CO_ASSIGN(const std::string project, find_project(""));
    CO_ASSIGN(Assembled assembled, assemble_profile(options.profile, "", project, state));
    co_return std::move(assembled.layers);
  }
  CO_ASSIGN(const auto sandbox, co_await client.call(routes::get_sandbox(options.name)));
  std::vector<policy::Layer> layers = sandbox.profile;
  profiles::Loader loader(home_folder(), sandbox.project);
  for (const std::string& named : options.profile.named) CO_TRY(loader.add(named));
  layers.insert(layers.end(), loader.layers().begin(), loader.layers().end());
  CO_ASSIGN(policy::Layer allowed, policy::allow_layer(options.profile.rules));
  layers.push_back(std::move(allowed));
  co_return layers;
}

JsonObject as_json(const Question& question, const Explanation& answer) {
  const policy::Grounds grounds = answer.refusal.value_or(policy::Grounds{.rule = answer.rule});
  JsonArray limits;
  for (const policy::RateLimit& limit : answer.rate_limits) {
    limits.push_back(JsonObject{{"rule", limit.rule.text()},
                                {"count", limit.rate.count},
                                {"window_ms", limit.rate.window.count()}});
  }
  const std::string route = answer.inspected ? "inspected" : "tunnelled";
  return {{"allowed", !answer.refusal},
          {"asks", answer.asks},
          {"host", question.endpoint.host},
          {"port", question.endpoint.port},
          {"method", or_null(question.method)},
          {"rule", or_null(grounds.rule)},
          {"reason", or_null(grounds.reason)},
          {"why", or_null(grounds.why)},
          {"fix", or_null(grounds.fix)},
          {"route", or_null(answer.refusal ? "" : route)},
          {"inspected_because", or_null(answer.inspected.value_or(""))},
          {"credentials", to_json(answer.credentials)},
          {"rate_limits", std::move(limits)},
          {"push_refs", answer.pushable_refs ? Json(to_json(*answer.pushable_refs)) : Json()},
          {"denied_addresses", to_json(answer.denied_addresses)}};
}

std::string as_text(const Question& question, const Explanation& answer) {
  const policy::Endpoint& endpoint = question.endpoint;
  const std::string what = question.method.empty()
                               ? policy::format_endpoint(endpoint.host, endpoint.port)
                               : fmt::format("{} {}{}", question.method, policy::rule_for(endpoint),
                                             question.target.substr(0, question.target.find('?')));
  const char* granted = answer.asks ? "allowed if a person approves" : "allowed";
  std::string text = fmt::format("{}: {}\n", answer.refusal ? "refused" : granted, what);
  const auto line = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) text += fmt::format("  {:<12} {}\n", label, value);
  };
  if (answer.refusal) {
    line("why", answer.refusal->why);
    line("to allow it", answer.refusal->fix);
    return text;
  }
  line("rule", answer.rule);
  line("route", answer.inspected ? "inspected, because " + *answer.inspected
                                 : "tunnelled, because nothing needs to see its requests");
  if (answer.inspected && question.method.empty()) {
    line("note", "only HTTP passes, and each request is judged; name a URL to see how");
  }
  line("credentials", join(answer.credentials, ", "));
  for (const policy::RateLimit& limit : answer.rate_limits) {
    const bool sure = limit.rule.covers(endpoint);
    line("rate limit", fmt::format("{} on {}{}", limit.rate.text(), limit.rule.text(),
                                   sure ? "" : ", if the name leads there"));
  }
  if (const auto& refs = answer.pushable_refs) {
    line("pushes", refs->empty() ? "none to this path" : "only to " + join(*refs, ", "));
  }
  for (const std::string& rule : answer.denied_addresses) {
    line("unless", fmt::format("the name leads to an address of the deny rule \"{}\"", rule));
  }
  return text;
}

Outcome explain_request(Client& client, const ExplainOptions& options) {
  CO_ASSIGN(const Question question, Question::parse(options.request));
  CO_ASSIGN(const auto layers, co_await layers_for(client, options));
  CO_ASSIGN(const policy::Profile profile, policy::combine(layers));
  const auto allow_with = [&](const std::string& rule) {
    if (options.name.empty()) return "run with --allow " + shell_quote(rule);
    if (client.is_service()) return fmt::format("ask the operator to allow \"{}\"", rule);
    return fmt::format("paddock allow {} {}", shell_quote(options.name), shell_quote(rule));
  };
  const Explanation answer =
      question.endpoint.host == egress::internal_host
          ? Explanation{.rule = "built in", .inspected = "the daemon answers it itself"}
          : policy::explain(profile, question, allow_with);
  print(options.json ? render_json(as_json(question, answer))
                     : printable(as_text(question, answer), "\n"));
  co_return answer.refusal ? 1 : 0;
}

}  // namespace

Command explain_command() {
  const auto options = std::make_shared<ExplainOptions>();
  return {.name = "explain",
          .summary = "Say what the proxy would do",
          .usage = "explain [OPTIONS] [METHOD] URL",
          .detail =
              "It says whether a request or a connection would be allowed, by which rule, and what "
              "would allow it. Nothing is resolved or dialled.",
          .parameters = {profile_flag(&options->profile.named), allow_flag(&options->profile.rules),
                         Parameter{"-n,--name", &options->name, "Start from this sandbox's profile"}
                             .offers(Offer::Sandboxes),
                         json_flag(&options->json, "Print one JSON object"),
                         Parameter{"request", &options->request,
                                   "[METHOD] URL, or HOST:PORT for plain TCP"}
                             .required()},
          .action = with_daemon(explain_request, options)};
}

}  // namespace paddock::cli
