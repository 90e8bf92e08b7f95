#include "cli/ui_site.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "cli/ui_acts.h"
#include "cli/ui_assets.h"

namespace paddock::cli {
namespace {

constexpr size_t max_body_bytes = 64 * kib;

// Nothing here starts a command or touches a secret.
constexpr auto relayed =
    std::to_array<const contract::Operation*>({&routes::get_status,      &routes::list_sandboxes,
                                               &routes::browse_timeline, &routes::get_resources,
                                               &routes::get_spending,    &routes::get_budget,
                                               &routes::list_turns,      &routes::read_conversation,
                                               &routes::list_changes,    &routes::stop_sandbox,
                                               &routes::freeze_sandbox,  &routes::thaw_sandbox,
                                               &routes::allow,           &routes::search,
                                               &routes::get_usage,       &routes::list_approvals,
                                               &routes::approve,         &routes::deny,
                                               &routes::list_answers,    &routes::forget_answer});

// For reviewing a run. check_page_undo() narrows the undo.
constexpr auto relayed_for_review = std::to_array<const contract::Operation*>(
    {&routes::list_checkpoints, &routes::undo, &routes::fork});

// These too, for a sandbox that is named as CALLER/NAME, which the daemon grants only an operator.
constexpr auto relayed_for_operators = std::to_array<const contract::Operation*>(
    {&routes::remove_sandbox, &routes::revoke_credentials});

bool is_relayed(const http::Request& request) {
  std::string path(request.path());
  const Strings segments = split(path, "/");
  const bool has_caller = path.starts_with("/v1/sandboxes/") && segments.size() > 2 &&
                          is_word(segments[2], "%-_.") && contains(segments[2], "%2F");
  if (has_caller) path = replace_all(path, segments[2], "name");
  if (!is_word(path, "/-_.") || path != normalize_url_path(path) || path.ends_with('/'))
    return false;
  const auto fits = [&](const contract::Operation* route) {
    return route->method == request.method && route->match(segments) &&
           (!has_caller || route->for_operators);
  };
  return std::ranges::any_of(relayed, fits) || std::ranges::any_of(relayed_for_review, fits) ||
         (has_caller && std::ranges::any_of(relayed_for_operators, fits));
}

std::string_view without_port(std::string_view host) {
  const size_t colon = host.rfind(':');
  const bool has_port = colon != std::string_view::npos && parse_number(host.substr(colon + 1));
  return has_port ? host.substr(0, colon) : host;
}

// The name keeps out a page that has pointed its own name at this address. The port may be a
// tunnel's, and the scheme that of a proxy in front.
Status check_source(const Site& site, const http::Request& request) {
  const std::string host = lower(request.headers.get("host"));
  if (request.headers.count("host") != 1 || !contains(site.hosts, without_port(host)))
    return fail(Fault::Denied, "the dashboard does not answer under this name; see --host");
  if (request.method == "GET" && !request.headers.has("origin")) return done;
  const std::string origin = lower(request.headers.get("origin"));
  if (origin == "https://" + host || (!site.tls && origin == "http://" + host)) return done;
  return fail(Fault::Denied, "the request did not come from the dashboard's own page");
}

bool has_token(const Site& site, const http::Request& request) {
  const std::string given = sha256({request.headers.get("authorization")});
  const std::string wanted = sha256({"Bearer ", site.token});
  return CRYPTO_memcmp(given.data(), wanted.data(), wanted.size()) == 0;
}

http::Response complaint(const Error& error) {
  return http::make_response(http::status_for(error.kind), "application/json",
                             to_text(contract::encode(contract::Failure::of(error))) + "\n");
}

void harden(http::Headers& headers) {
  headers.set("Content-Security-Policy",
              "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
              "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
              "require-trusted-types-for 'script'; trusted-types 'none'");
  headers.set("X-Content-Type-Options", "nosniff");
  headers.set("X-Frame-Options", "DENY");
  headers.set("Referrer-Policy", "no-referrer");
  headers.set("Cross-Origin-Opener-Policy", "same-origin");
  headers.set("Cross-Origin-Resource-Policy", "same-origin");
  headers.set("Cache-Control", "no-store");
}

}  // namespace

Task<http::Response> SiteHandler::handle(http::Request request) {
  auto answered = co_await answer(request);
  http::Response response = answered ? std::move(*answered) : complaint(answered.error());
  harden(response.headers);
  co_return response;
}

Task<Result<http::Response>> SiteHandler::answer(http::Request& request) {
  CO_TRY(check_source(site_, request));
  if (!request.path().starts_with("/v1/")) {
    const auto asset = find_asset(request.path());
    if (!asset || (request.method != "GET" && request.method != "HEAD"))
      co_return fail(Fault::NotFound, "there is no such page");
    co_return http::make_response(200, asset->type, std::string(asset->text));
  }
  if (!has_token(site_, request)) {
    http::Response response =
        complaint(fail(Fault::Denied, "this is not the token that `paddock ui` printed"));
    response.status = 401;
    response.headers.add("WWW-Authenticate", "Bearer");
    co_return response;
  }
  if (request.method == "POST" && request.path() == page_apply_path)
    co_return co_await apply(request);
  if (!is_relayed(request)) co_return fail(Fault::NotFound, "the dashboard has no such route");
  co_return co_await relay(request);
}

Task<Result<http::Response>> SiteHandler::apply(http::Request& request) {
  CO_ASSIGN(std::string body, co_await http::read_whole(request.body.get(), max_body_bytes));
  co_return co_await apply_for_page(client_, peer_, std::move(body));
}

Task<Result<http::Response>> SiteHandler::relay(http::Request& request) {
  CO_ASSIGN(std::string body, co_await http::read_whole(request.body.get(), max_body_bytes));
  if (routes::undo.match(split(request.path(), "/"))) CO_TRY(check_page_undo(body));
  if (request.path().starts_with("/v1/approvals/")) {
    auto given = parse_json(body.empty() ? "{}" : body);
    if (!given || !given->is_object())
      co_return fail(Fault::Invalid, "the body must be a JSON object");
    given->get_object()["via"] = "dashboard";
    body = to_text(*given);
  }
  // None of the browser's headers go on, and none of the daemon's come back.
  http::Request onward{request.method, request.target};
  onward.headers.add("Paddock-Client", peer_);
  onward.body = http::string_body(std::move(body));
  auto reply = co_await client_.perform(std::move(onward));
  if (!reply) co_return fail(Fault::Unreachable, "{}", reply.error().message);
  reply->headers = http::Headers();
  reply->headers.add("Content-Type", "application/json");
  co_return reply;
}

}  // namespace paddock::cli
