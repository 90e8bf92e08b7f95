#include "policy/url.h"

#include "base/text.h"

namespace paddock::policy {

Result<Url> Url::parse(std::string_view text) {
  const std::string scheme = lower(text.substr(0, text.find("://")));
  if (!contains(text, "://") || (scheme != "http" && scheme != "https")) {
    return fail(Fault::Invalid, "write a URL that starts with https:// or http://");
  }
  std::string_view rest = text.substr(scheme.size() + 3);
  rest = rest.substr(0, rest.find('#'));
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?"));
  if (contains(authority, "@"))
    return fail(Fault::Invalid, "write the URL without user or password");
  const std::string_view path = rest.substr(authority.size());
  if (contains(path, " ") || printable(path) != path) {
    return fail(Fault::Invalid, "percent-encode the spaces and controls in the URL");
  }
  Url url{scheme == "https"};
  ASSIGN(url.endpoint, parse_endpoint(authority, url.tls ? 443 : 80));
  url.target = fmt::format("{}{}", path.starts_with('/') ? "" : "/", path);
  return url;
}

}  // namespace paddock::policy
