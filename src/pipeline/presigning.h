#pragma once

#include "egress/stages.h"
#include "s3/object_store.h"

namespace paddock::pipeline {

// Gives one jail URLs for its own prefix, and is the stage that lets exactly those out. Nothing is
// remembered: a URL is known by signing it again, so it outlasts a restart of the daemon.
class Presigning final : public http::Handler {
 public:
  Presigning(const Facilities& facilities, std::string owner, std::string sandbox,
             egress::Judge& judge, http::Handler& send, egress::PolicyStage& rules)
      : facilities_(facilities),
        store_(facilities),
        owner_(std::move(owner)),
        sandbox_(std::move(sandbox)),
        judge_(judge),
        send_(send),
        rules_(rules) {}

  // POST /presigned-urls
  Task<http::Response> issue(http::Request request);
  // Whether requests to the endpoint must come here, whatever the profile allows.
  bool watches(const policy::Endpoint& endpoint) const;
  // What is no such URL goes on to the profile's rules.
  Task<http::Response> handle(http::Request request) override;

 private:
  Task<Result<JsonObject>> make_url(http::Request& request);
  http::Request signed_request(const http::AwsKeys& keys, const std::string& method,
                               const s3::ObjectName& name, std::int64_t time,
                               Duration lifetime) const;
  Task<bool> is_own(const http::Request& request);

  const Facilities& facilities_;
  s3::ObjectStore store_;
  std::string owner_;
  std::string sandbox_;
  egress::Judge& judge_;
  http::Handler& send_;
  egress::PolicyStage& rules_;
};

}  // namespace paddock::pipeline
