// What a visitor of a sandbox's ports sends, and what its server answers.

#include "api/ports/browser_rules.h"
#include "api/ports/page_name.h"
#include "fuzz/targets.h"

namespace paddock::fuzz {
namespace {

bool page_name(std::string_view input) {
  const auto page = api::ports::PageName::parse(input, "pages.test");
  if (!page) return false;
  require(page->beneath("pages.test") == lower(input.substr(0, input.find(':'))),
          "a page has one name");
  require(page->port != 0 && is_word(page->sandbox, ""), "a name has a port and an id");
  return true;
}

Strings page_name_seeds() {
  return {"3000-0123456789abcdef.pages.test", "8080-ab.0f1e.Pages.test:7481"};
}

bool page_cookies(std::string_view input) {
  http::Headers headers;
  headers.add("Cookie", input);
  headers.add("Set-Cookie", input);
  const bool had_own = !api::ports::take_own_cookies(headers).empty();
  for (const std::string& pair : split(headers.get("cookie"), ";"))
    require(!trim(pair).starts_with(api::ports::login_cookie), "no login reaches the server");
  api::ports::confine_reply(headers);
  require(!contains(lower(headers.get("set-cookie")), ";domain="), "a cookie is for one host");
  return had_own;
}

Strings page_cookie_seeds() {
  return {"a=b; __Host-paddock=c;Domain=pages.test"};
}

}  // namespace

std::vector<Target> port_targets() {
  return {{"page-name", page_name, page_name_seeds},
          {"page-cookies", page_cookies, page_cookie_seeds}};
}

}  // namespace paddock::fuzz
