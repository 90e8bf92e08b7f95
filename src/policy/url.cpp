#include "policy/url.h"

#include "base/text.h"
#include "base/url_parts.h"

namespace paddock::policy {

Result<Url> Url::parse(std::string_view text) {
  const auto parts = UrlParts::split(text.substr(0, text.find('#')));
  if (!parts || !parts->is_http()) {
    return fail(Fault::Invalid, "write a URL that starts with https:// or http://");
  }
  if (parts->user_info) return fail(Fault::Invalid, "write the URL without user or password");
  Url url{.tls = parts->scheme == "https", .target = parts->target()};
  if (contains(url.target, " ") || printable(url.target) != url.target) {
    return fail(Fault::Invalid, "percent-encode the spaces and controls in the URL");
  }
  ASSIGN(url.endpoint, parse_endpoint(parts->host_and_port, url.tls ? 443 : 80));
  return url;
}

}  // namespace paddock::policy
