#pragma once

#include "base/files.h"
#include "egress/credentials.h"
#include "egress/gateway.h"
#include "egress/stages.h"
#include "llmproxy/bedrock/stages.h"
#include "llmproxy/conversation_routes.h"
#include "llmproxy/playback.h"
#include "llmproxy/proxy.h"
#include "mcp/stage.h"
#include "pipeline/integration_proxy.h"
#include "pipeline/presigning.h"
#include "pipeline/redactor.h"
#include "sandbox/facilities.h"
#include "sandbox/sandbox.h"

namespace paddock::pipeline {

// The MCP servers at paddock.internal: the profile's services, and its local servers.
struct LocalServers final : http::Handler {
  explicit LocalServers(IntegrationProxy& proxy) : integrations(proxy) {}
  bool has(const std::string& server) const {
    return server == policy::services_server || (target && !server.empty());
  }
  Task<http::Response> handle(http::Request request) override {
    if (mcp::local_server_of(request) == policy::services_server)
      return integrations.serve_mcp(std::move(request));
    return target->handle(std::move(request));
  }
  IntegrationProxy& integrations;
  std::shared_ptr<http::Handler> target;
};

// Shares out the requests for paddock.internal.
class InternalRoutes final : public http::Handler {
 public:
  InternalRoutes(const LocalServers& servers, http::Handler& mcp, Presigning& urls,
                 http::Handler& rest)
      : servers_(servers), mcp_(mcp), urls_(urls), rest_(rest) {}
  Task<http::Response> handle(http::Request request) override {
    if (request.path() == "/presigned-urls") return urls_.issue(std::move(request));
    if (is_within(request.path(), "/services"))
      return servers_.integrations.serve(std::move(request));
    if (request.path() == "/skills") return list_skills();
    return (servers_.has(mcp::local_server_of(request)) ? mcp_ : rest_).handle(std::move(request));
  }

  JsonArray skills;

 private:
  Task<http::Response> list_skills() const {
    co_return http::make_response(200, "application/json",
                                  to_text(JsonObject{{"skills", skills}}) + "\n");
  }

  const LocalServers& servers_;
  http::Handler& mcp_;
  Presigning& urls_;
  http::Handler& rest_;
};

inline llmproxy::Recording recording_for(const Sandbox& sandbox) {
  const store::Replay* replay = sandbox.replay();
  if (replay == nullptr) return {};
  return {replay->source, replay->after, replay->last};
}

// One jail's way out. A request takes the stages from the bottom of this list to the top: the
// gateway names its destination, then come the policy, the MCP gate, the model proxy, the
// credentials and the send. Its reply returns through them, so it is scrubbed before it is stored.
struct Pipeline {
  Pipeline(const Facilities& facilities, std::shared_ptr<const Sandbox> its_sandbox,
           std::shared_ptr<policy::Gate> its_gate, std::shared_ptr<llmproxy::FileKeeper> its_keeper,
           egress::Vault initial_vault, egress::KnownSecrets known, Strings known_names)
      : sandbox(std::move(its_sandbox)),
        profile(sandbox->profile),
        payer{sandbox->id, sandbox->in_service() ? "" : sandbox->name, sandbox->owner,
              sandbox->is_replay(), sandbox->is_build() ? "" : sandbox->settings.profile_name},
        gate(std::move(its_gate)),
        keeper(std::move(its_keeper)),
        vault(std::move(initial_vault)),
        redactor(vault, std::move(known), facilities.readers, !payer.is_replay),
        timeline(facilities.store, payer.sandbox),
        judge(payer.name, profile, timeline, facilities.resolver, *gate),
        names(timeline, std::move(known_names)),
        context{
            facilities.loop, facilities.readers, facilities.ledger, profile, timeline, payer, *gate,
            *keeper,         &redactor},
        conversations(context, claims),
        send(judge, facilities.upstream, payer.sandbox),
        unframing(profile, send),
        credentials(judge, vault, facilities.tokens, facilities.readers, unframing),
        integrations(judge, *gate, vault, credentials),
        local_servers(integrations),
        local_tools(profile, *gate, timeline, facilities.readers, local_servers, true),
        playback(context, recording_for(*sandbox), credentials),
        models(context, claims, playback),
        framing(profile, models),
        tools(profile, *gate, timeline, facilities.readers, framing),
        rules(judge, tools, facilities.readers),
        urls(facilities, payer.owner, payer.sandbox, judge, send, rules),
        internal(local_servers, local_tools, urls, conversations),
        own_servers(facilities.upstream),
        gateway({facilities.loop, facilities.authority, facilities.dialer, judge, names, urls,
                 tools, internal, own_servers,
                 [this](const policy::Endpoint& endpoint) { return urls.watches(endpoint); }}) {
    if (payer.is_replay) judge.stand_in_for_models();
  }

  std::shared_ptr<const Sandbox> sandbox;
  const policy::Profile& profile;
  llmproxy::Payer payer;
  std::shared_ptr<policy::Gate> gate;
  std::shared_ptr<llmproxy::FileKeeper> keeper;
  egress::Vault vault;
  Redactor redactor;
  store::Timeline timeline;
  egress::Judge judge;
  egress::NameTable names;
  llmproxy::Context context;
  llmproxy::Claims claims;
  llmproxy::ConversationRoutes conversations;

  egress::SendStage send;
  llmproxy::bedrock::UnframingStage unframing;
  egress::CredentialStage credentials;
  IntegrationProxy integrations;
  LocalServers local_servers;
  mcp::Stage local_tools;
  llmproxy::Playback playback;
  llmproxy::Proxy models;
  llmproxy::bedrock::FramingStage framing;
  mcp::Stage tools;
  egress::PolicyStage rules;
  Presigning urls;
  InternalRoutes internal;
  egress::OwnServers own_servers;
  egress::Gateway gateway;
};

}  // namespace paddock::pipeline
