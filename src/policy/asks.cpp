#include "policy/asks.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/crypto.h"
#include "policy/credential_scope.h"
#include "policy/decision.h"

namespace paddock::policy {
namespace {

constexpr size_t max_summary = 200;
constexpr size_t max_covered_part = 2000;

// Each part is hashed with its length, so that no byte can move from one to the next.
std::string digest_of(const std::vector<std::string_view>& parts) {
  std::string digest;
  for (const std::string_view part : parts)
    digest = sha256({digest, fmt::format("{}:", part.size()), part});
  return digest;
}

// These differ between two tries of one request, and do not say what it does.
bool is_incidental(const std::string& header) {
  static const Strings names = split(
      "accept-encoding authorization baggage connection content-length date expect "
      "idempotency-key proxy-connection sec-websocket-key sentry-trace traceparent tracestate "
      "transfer-encoding user-agent x-amz-date x-amzn-trace-id x-request-id",
      " ");
  return contains(names, header) || header.starts_with("x-stainless-") ||
         header.starts_with("amz-sdk-");
}

JsonArray credentials_to_show(const Profile& profile, const Endpoint& endpoint) {
  JsonArray names;
  for (const auto& [name, credential] : profile.credentials) {
    if (covers(credential.hosts, endpoint)) names.emplace_back(name);
  }
  return names;
}

std::string covered_part(std::string_view text) {
  if (text.size() <= max_covered_part) return std::string(text);
  return shorten(text, max_covered_part) + " (cut)";
}

std::string covered_call(const Json& details) {
  std::string text = covered_part(text_of(details, "tool"));
  if (const std::string server = text_of(details, "server"); !server.empty())
    text += " of " + server;
  const std::string raw = text_of(details, "arguments");
  const auto parsed = parse_json(flag_of(details, "free_text") ? "" : raw);
  if (!parsed || !parsed->is_object()) return text + "\n" + covered_part(raw);
  std::string arguments;
  for (const auto& entry : parsed->get_object()) {
    const auto* value = entry.value().if_string();
    arguments.append("\n").append(entry.key()).append(": ");
    arguments += value != nullptr ? std::string(*value) : to_text(entry.value());
  }
  return text + covered_part(arguments);
}

std::string covered_request(const Json& details) {
  Strings headers = strings_of(details, "headers");
  std::erase_if(headers, [](const std::string& line) {
    return is_incidental(lower(line.substr(0, line.find(':'))));
  });
  Strings parts{text_of(details, "method") + " " + text_of(details, "url"), join(headers, "\n"),
                text_of(details, "body")};
  std::erase(parts, "");
  // As a query, a header, a form or JSON has it.
  static const RE2 named_secret(
      R"re((?im)((?:^|[?&"\s])[\w.-]*(?:token|secret|passw|key|sig|auth|cookie|credential|session))re"
      R"re([\w.-]*"?\s*[:=] *)(?:"(?:[^"\\]|\\.)*"?|[^&\n]+))re");
  for (std::string& part : parts) {
    RE2::GlobalReplace(&part, named_secret, R"(\1(hidden))");
    part = covered_part(part);
  }
  return join(parts, "\n");
}

}  // namespace

std::string covered_by(const Ask& question) {
  if (question.kind == "host") return question.summary + ", and send it anything";
  const Json details = question.details;
  return question.kind == "tool" ? covered_call(details) : covered_request(details);
}

Result<Ask> ask_about(const ToolCall& call, const std::string& rule) {
  if (call.arguments.size() + call.name.size() > max_asked_arguments) {
    return fail(Fault::TooLarge, "it needs approval, and arguments over {} are not shown to anyone",
                format_size(max_asked_arguments));
  }
  // Written afresh, so that escapes hide nothing.
  const auto parsed = parse_json(call.free_text ? "" : call.arguments);
  const std::string tool = printable(shorten(call.name, 80));
  Ask question{
      "tool",
      fmt::format("{}{} {}", tool, call.server.empty() ? "" : " of " + call.server,
                  printable(shorten(parsed ? to_text(*parsed) : call.arguments, max_summary))),
      printable(rule),
      {{"tool", printable(call.name)},
       {"source", call.source},
       {"arguments", printable(call.arguments, "\n\t")},
       {"free_text", call.free_text}},
      digest_of({"tool", call.source, call.server, call.name, call.arguments})};
  if (!call.server.empty()) question.details["server"] = call.server;
  if (call.turn != 0) question.details["turn"] = call.turn;
  return question;
}

Ask ask_about(const Profile& profile, const Endpoint& endpoint, const std::string& attempt,
              const std::string& rule) {
  const std::string place = rule_for(endpoint);
  return {"host",
          "connect to " + place,
          rule,
          {{"host", endpoint.host},
           {"port", endpoint.port},
           {"attempt", attempt},
           {"credentials", credentials_to_show(profile, endpoint)}},
          digest_of({"host", place}),
          true};
}

Ask ask_about(const Profile& profile, const HeldRequest& request, const std::string& rule) {
  const Endpoint& endpoint = request.endpoint;
  const bool usual_port = endpoint.port == (request.tls ? 443 : 80);
  const std::string url =
      fmt::format("{}://{}{}", request.tls ? "https" : "http",
                  format_endpoint(endpoint.host, usual_port ? 0 : endpoint.port), request.target);
  JsonArray shown;
  std::map<std::string, std::string> covered;
  for (const auto& [name, value] : request.headers) {
    shown.emplace_back(printable(fmt::format("{}: {}", name, value)));
    if (const std::string key = lower(name); !is_incidental(key))
      covered[key].append(value).append("\n");
  }
  const std::string body_hash = sha256({request.body});
  std::vector<std::string_view> parts{"request", request.method, url, body_hash};
  for (const auto& [name, values] : covered) parts.insert(parts.end(), {name, values});
  // The query may hold a token, and the summary is stored.
  const std::string summary = fmt::format("{} {}{}", request.method, rule_for(endpoint),
                                          request.target.substr(0, request.target.find('?')));
  return {"request",
          printable(shorten(summary, max_summary)),
          rule,
          {{"method", printable(request.method)},
           {"url", printable(url)},
           {"headers", std::move(shown)},
           {"body", printable(request.body.substr(0, max_shown_body), "\n\t")},
           {"body_bytes", request.body.size()},
           {"body_is_cut", request.body.size() > max_shown_body},
           {"body_sha256", hex(body_hash)},
           {"credentials",
            to_json(credentials_for_request(profile, endpoint, request.tls, request.target))}},
          digest_of(parts),
          request.only_reads};
}

}  // namespace paddock::policy
