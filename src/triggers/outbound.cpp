#include "triggers/outbound.h"

#include "egress/sources.h"
#include "policy/url.h"

namespace paddock::triggers {

Task<Result<Secret>> read_secret(const Facilities& facilities, policy::Source source) {
  const auto read = [&]() -> Result<Secret> {
    policy::Credential rules;
    rules.from = source;
    ASSIGN(egress::Material material, egress::load_material(rules, {}, {}));
    return std::move(material.secret);
  };
  co_return co_await facilities.workers.run(read);
}

Task<Result<http::Reply>> post_json(const Facilities& facilities, std::string url,
                                    http::Headers headers, std::string body) {
  CO_ASSIGN(const policy::Url parsed, policy::Url::parse(url));
  http::Call call{.method = "POST",
                  .destination = {parsed.tls, parsed.endpoint.host, parsed.endpoint.port},
                  .target = parsed.target,
                  .headers = std::move(headers),
                  .body = std::move(body),
                  .timeout = 15s};
  if (!call.headers.has("Content-Type"))
    call.headers.add("Content-Type", "application/json; charset=utf-8");
  co_return co_await facilities.client.fetch(std::move(call));
}

}  // namespace paddock::triggers
