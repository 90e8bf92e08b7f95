#include "config/upstream_proxy.h"

#include <algorithm>

#include "base/url_parts.h"

namespace paddock::config {
namespace {

bool names(std::string_view entry, const std::string& host) {
  if (entry == "*") return true;
  if (const auto range = policy::AddressRange::parse(entry)) {
    const auto address = Address::parse(host);
    return address && range->contains(*address);
  }
  if (entry.starts_with('*')) entry.remove_prefix(1);
  if (entry.starts_with('.')) entry.remove_prefix(1);
  const auto endpoint = policy::parse_endpoint(entry, 0);
  return endpoint && (host == endpoint->host || host.ends_with("." + endpoint->host));
}

}  // namespace

Result<UpstreamProxy> UpstreamProxy::parse(std::string_view url) {
  const auto parts =
      UrlParts::split(fmt::format("{}{}", contains(url, "://") ? "" : "http://", trim(url)), "");
  if (!parts || parts->scheme != "http") {
    return fail(Fault::Invalid, "only an http:// proxy can be used");
  }
  UpstreamProxy proxy;
  if (parts->user_info) {
    proxy.user_and_password = percent_decode(*parts->user_info);
    if (!contains(proxy.user_and_password, ":")) proxy.user_and_password += ':';
  }
  const auto endpoint = policy::parse_endpoint(parts->host_and_port, 80);
  if (!endpoint || parts->path_and_query.starts_with('?')) {
    return fail(Fault::Invalid, R"(write it like "http://proxy.corp.example:3128")");
  }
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

}  // namespace paddock::config
