#include "policy/explanation.h"

#include <algorithm>

#include "policy/credential_scope.h"
#include "policy/url.h"

namespace paddock::policy {
namespace {

Strings credentials_for(const Profile& profile, const Question& question) {
  Strings names =
      credentials_for_request(profile, question.endpoint, question.tls, question.target);
  for (const auto& [name, credential] : profile.credentials) {
    if (!credential.is_for_http() && question.method.empty() &&
        covers(credential.hosts, question.endpoint)) {
      names.push_back(name);
    }
  }
  std::ranges::sort(names);
  return names;
}

// Asked about a repository's own URL, this answers for a push to it.
std::optional<Strings> refs_at(const Profile& profile, const Question& question) {
  std::string path = question.target.substr(0, question.target.find('?'));
  for (const std::string_view step : {"/", "/info/refs", "/git-upload-pack", "/git-receive-pack"}) {
    if (path.ends_with(step)) path.resize(path.size() - step.size());
  }
  return pushable_refs(profile, question.endpoint, {"POST", path + "/git-receive-pack"});
}

}  // namespace

Result<Question> Question::parse(const Strings& words) {
  const Strings parts = words.size() == 1 ? split(words[0], " \t") : words;
  if (parts.empty() || parts.size() > 2 || (parts.size() == 2 && !is_word(parts[0], "-_"))) {
    return fail(Fault::Invalid, "name one request, as in `GET https://example.com/a` or `db:5432`");
  }
  const std::string& place = parts.back();
  if (parts.size() == 1 && is_method(place))
    return fail(Fault::Invalid, "add a URL after {}", place);
  if (parts.size() == 1 && !contains(place, "/")) {
    ASSIGN(Endpoint endpoint, parse_endpoint(place, 0));
    if (endpoint.port != 0) return Question{std::move(endpoint)};
  }
  const bool has_scheme = contains(place.substr(0, place.find('?')), "://");
  ASSIGN(const Url url, Url::parse(has_scheme ? place : "https://" + place));
  return Question{url.endpoint, parts.size() == 2 ? upper(parts[0]) : "GET", url.target,
                  url.tls && (has_scheme || url.endpoint.port != 80)};
}

Explanation explain(const Profile& profile, const Question& question,
                    const std::function<std::string(const std::string&)>& allow_with) {
  const Endpoint& endpoint = question.endpoint;
  if (endpoint.host == "127.0.0.1" && profile.network.forward.contains(endpoint.port)) {
    return {.rule = "forward"};
  }
  Explanation answer{.inspected = reason_to_inspect(profile, endpoint)};
  Decision decision = decide_connection(profile, endpoint);
  if (decision.allowed && answer.inspected && !question.method.empty()) {
    const RequestReadings request(question.method, question.target);
    decision = decide_graphql_read(profile, endpoint, request)
                   .value_or(decide_request(profile, endpoint, request));
    if (decision.allowed && has_unsupported_method(request)) return {unsupported_method_grounds()};
    const auto refs = pushable_refs(profile, endpoint, request);
    const bool has_body = question.method != "GET" && question.method != "HEAD";
    if (refs && refs->empty() && !decision.is_denied() && (has_body || !decision.allowed)) {
      return {unlisted_repository_grounds()};
    }
    answer.pushable_refs = refs_at(profile, question);
  }
  if (!decision.allowed) return {grounds_of(decision, allow_with)};
  const auto literal = Address::parse(endpoint.host);
  if (literal && !may_dial(profile, *literal, {})) return {private_address_grounds(*literal)};

  answer.rule = decision.rule;
  answer.asks = decision.asks != Decision::Asks::Nothing;
  answer.credentials = credentials_for(profile, question);
  answer.rate_limits = decision.rate_limits;
  for (const Rule& rule : decision.denied_addresses) answer.denied_addresses.push_back(rule.text());
  return answer;
}

}  // namespace paddock::policy
