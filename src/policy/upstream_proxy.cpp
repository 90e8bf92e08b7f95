#include "policy/upstream_proxy.h"

#include <algorithm>

namespace paddock::policy {
namespace {

bool names(std::string_view entry, const std::string& host) {
  if (entry == "*") return true;
  if (const auto range = AddressRange::parse(entry)) {
    const auto address = Address::parse(host);
    return address && range->contains(*address);
  }
  if (entry.starts_with('*')) entry.remove_prefix(1);
  if (entry.starts_with('.')) entry.remove_prefix(1);
  const auto endpoint = parse_endpoint(entry, 0);
  return endpoint && (host == endpoint->host || host.ends_with("." + endpoint->host));
}

}  // namespace

Result<UpstreamProxy> UpstreamProxy::parse(std::string_view url) {
  url = trim(url);
  if (const size_t end = url.find("://"); end != std::string_view::npos) {
    if (lower(url.substr(0, end)) != "http") {
      return fail(Fault::Invalid, "only an http:// proxy can be used");
    }
    url.remove_prefix(end + 3);
  }
  UpstreamProxy proxy;
  if (const size_t at = url.rfind('@'); at != std::string_view::npos) {
    proxy.user_and_password = percent_decode(url.substr(0, at));
    if (!contains(proxy.user_and_password, ":")) proxy.user_and_password += ':';
    url.remove_prefix(at + 1);
  }
  const auto endpoint = parse_endpoint(url.substr(0, url.find('/')), 80);
  if (!endpoint) return fail(Fault::Invalid, R"(write it like "http://proxy.corp.example:3128")");
  proxy.endpoint = *endpoint;
  return proxy;
}

bool UpstreamProxy::covers(const std::string& host) const {
  const auto names_host = [&](const std::string& entry) { return names(entry, host); };
  // The proxy's own loopback is another machine's.
  const Strings local{"localhost", "127.0.0.0/8", "::1"};
  return std::none_of(local.begin(), local.end(), names_host) &&
         std::none_of(direct.begin(), direct.end(), names_host);
}

}  // namespace paddock::policy
