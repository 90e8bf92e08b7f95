#include "api/ports/pages.h"

#include "api/call_record.h"
#include "api/ports/browser_rules.h"
#include "api/ports/proxy.h"
#include "base/log.h"

namespace paddock::api::ports {
namespace {

constexpr std::string_view token_header = "paddock-port-token";

// A login takes two steps. The first redirects, so that no document ever has the token in its
// address. The second is a page that leads on, so that the browser counts the next request as the
// origin's own, wherever the link was clicked.
constexpr std::string_view login_path = "/.paddock/login";
constexpr std::string_view entry_path = "/.paddock/enter";
// Without it, any page could have the second step make a request for it.
constexpr std::string_view entry_cookie = "__Host-paddock-entering";
constexpr std::int64_t seconds_to_enter = 30;

// The address of any of the proxy's own replies may hold a token.
http::Response kept_private(http::Response response) {
  response.headers.add("Cache-Control", "no-store");
  response.headers.add("Referrer-Policy", "no-referrer");
  return response;
}

http::Response own_page(int status, std::string html) {
  return kept_private(http::make_response(status, "text/html", std::move(html)));
}

http::Response entry_page() {
  http::Response response =
      own_page(200, R"(<!doctype html><meta http-equiv="refresh" content="0; url=/">)");
  response.headers.add("Set-Cookie", own_cookie(entry_cookie, "", 0));
  return response;
}

Error no_pass() {
  return fail(Fault::Denied, "open this port's link, or send its token as Paddock-Port-Token");
}

}  // namespace

contract::SharedPort share(const Backend& backend, const Pass& pass) {
  const config::PortsConfig& config = backend.facilities.config.ports;
  const PageName page{static_cast<std::uint16_t>(pass.port), pass.sandbox};
  const std::string url = fmt::format("{}://{}", config.scheme(), page.beneath(config.authority()));
  const std::string token = backend.ports.passes().write(pass);
  return {url, token, fmt::format("{}{}?token={}", url, login_path, token),
          format_time(pass.expires_at)};
}

Task<http::Response> Pages::handle(http::Request request) {
  if (const Status welcome = check_welcome(); !welcome) co_return error_response(welcome.error());
  auto response = co_await answer(std::move(request));
  if (response) co_return std::move(*response);
  const Error& error = response.error();
  if (error.kind == Fault::Denied) record_failed_login(backend().facilities, peer(), error);
  co_return kept_private(error_response(error));
}

RawReply Pages::answer(http::Request request) {
  if (request.headers.count("host") > 1) co_return fail(Fault::Invalid, "send one Host header");
  const std::optional<PageName> page =
      PageName::parse(request.headers.get("host"), backend().facilities.config.ports.domain.host);
  if (request.path() == login_path) {
    if (!page) co_return no_pass();
    co_return co_await follow_link(*page, request.query("token"));
  }
  const std::string token = request.headers.get(token_header);
  request.headers.remove(token_header);
  std::optional<Pass> other;
  if (page) {
    CO_ASSIGN(other, co_await take_other_pass(*page, request));
  }
  if (!token.empty()) co_return co_await answer_program(token, page, std::move(request));
  if (!page) co_return no_pass();
  if (other) co_return co_await forward(*other, page->port, std::move(request));
  co_return co_await answer_browser(*page, std::move(request));
}

// No browser navigates with such a header, so the host's name may be any.
RawReply Pages::answer_program(std::string token, std::optional<PageName> page,
                               http::Request request) {
  CO_ASSIGN(const Pass pass, read_pass(token, page));
  if (!page) request.headers.remove("host");
  const std::uint16_t port = page ? page->port : static_cast<std::uint16_t>(pass.port);
  co_return co_await forward(pass, port, std::move(request));
}

RawReply Pages::answer_browser(PageName page, http::Request request) {
  const StringMap cookies = take_own_cookies(request.headers);
  const auto login = cookies.find(std::string(login_cookie));
  if (login == cookies.end()) co_return no_pass();
  CO_ASSIGN(const Pass pass, read_pass(login->second, page));
  if (request.path() == entry_path && cookies.contains(std::string(entry_cookie)))
    co_return entry_page();
  CO_TRY(check_sent_by_own_page(request.headers));
  if (request.path() == entry_path) co_return entry_page();
  CO_ASSIGN(http::Response response, co_await forward(pass, page.port, std::move(request)));
  // Or the browser's cache would answer another page without asking.
  response.headers.add("Vary", "Sec-Fetch-Site");
  co_return response;
}

RawReply Pages::follow_link(PageName page, std::string token) {
  CO_ASSIGN(const Pass pass, read_pass(token, page));
  if (!page.key.empty()) co_return no_pass();
  CO_TRY(co_await backend().ports.admit(pass, page.port));
  has_seen_pass_ = true;
  http::Response response = own_page(303, "");
  response.headers.add("Location", entry_path);
  const std::int64_t seconds = ((pass.expires_at - now_ms()) / 1000) + 1;
  response.headers.add("Set-Cookie",
                       own_cookie(login_cookie, backend().ports.passes().write(pass), seconds));
  response.headers.add("Set-Cookie", own_cookie(entry_cookie, "1", seconds_to_enter));
  co_return response;
}

Result<Pass> Pages::read_pass(std::string_view token, const std::optional<PageName>& page) const {
  ASSIGN(Pass pass, backend().ports.passes().read(token));
  if (page && page->sandbox != pass.sandbox)
    return fail(Fault::Denied, "this link or token is for another sandbox");
  return pass;
}

RawReply Pages::forward(Pass pass, std::uint16_t port, http::Request request) {
  CO_TRY(co_await backend().ports.admit(pass, port));
  has_seen_pass_ = true;
  co_return co_await backend().ports.forward(std::move(pass), port, std::move(request),
                                             peer().origin());
}

}  // namespace paddock::api::ports
