#include "api/ports/browser_rules.h"

namespace paddock::api::ports {
namespace {

std::string_view before_equals(std::string_view pair) {
  return trim(pair.substr(0, pair.find('=')));
}

bool is_own_cookie(std::string_view pair) {
  return equal_ignoring_case(trim(pair).substr(0, login_cookie.size()), login_cookie);
}

std::string without_domain(std::string_view cookie) {
  const size_t end_of_pair = std::min(cookie.find(';'), cookie.size());
  std::string kept(cookie.substr(0, end_of_pair));
  for (const std::string& attribute : split(cookie.substr(end_of_pair), ";")) {
    if (!equal_ignoring_case(before_equals(attribute), "domain"))
      kept.append(";").append(attribute);
  }
  return kept;
}

}  // namespace

StringMap take_own_cookies(http::Headers& request) {
  StringMap own;
  Strings others;
  for (const auto& [name, value] : request) {
    if (!equal_ignoring_case(name, "cookie")) continue;
    for (const std::string& pair : split(value, ";")) {
      if (is_own_cookie(pair)) {
        own.emplace(before_equals(pair), trim(std::string_view(pair).substr(pair.find('=') + 1)));
      } else {
        others.emplace_back(trim(pair));
      }
    }
  }
  request.remove("cookie");
  if (!others.empty()) request.add("Cookie", join(others, "; "));
  return own;
}

std::string own_cookie(std::string_view name, std::string_view value, std::int64_t seconds) {
  return fmt::format("{}={}; Max-Age={}; Path=/; Secure; HttpOnly; SameSite=None; Partitioned",
                     name, value, seconds);
}

Status check_sent_by_own_page(const http::Headers& request) {
  // It would be handed the next link that the browser opens, before the proxy is.
  if (request.has("service-worker"))
    return fail(Fault::Denied, "a page behind a login cannot have a service worker");
  // A WebSocket's handshake may have only an Origin.
  const std::string site = request.get("sec-fetch-site");
  const std::string origin = lower(request.get("origin"));
  const std::string host = lower(request.get("host"));
  const bool is_own_origin = origin == "https://" + host || origin == "http://" + host;
  if (site.empty() ? is_own_origin : site == "same-origin" || site == "none") return done;
  return fail(Fault::Denied,
              "the login counts only for this page's own requests, and for an address that you "
              "enter; a program sends Paddock-Port-Token");
}

void confine_reply(http::Headers& reply) {
  http::Headers kept;
  for (const auto& [name, value] : reply) {
    if (!equal_ignoring_case(name, "set-cookie")) {
      kept.add(name, value);
    } else if (!is_own_cookie(value)) {
      kept.add(name, without_domain(value));
    }
  }
  kept.remove("clear-site-data");  // it clears the cookies of the whole domain
  kept.remove("alt-svc");          // it would send the next request, with its cookie, elsewhere
  kept.set("Origin-Agent-Cluster", "?1");  // no two pages meet through document.domain
  // A host's name may be its key.
  if (!kept.has("referrer-policy")) kept.add("Referrer-Policy", "same-origin");
  reply = std::move(kept);
}

}  // namespace paddock::api::ports
