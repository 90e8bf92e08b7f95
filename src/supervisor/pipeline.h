#pragma once

#include "egress/credentials.h"
#include "egress/gateway.h"
#include "egress/stages.h"
#include "llmproxy/conversation_routes.h"
#include "llmproxy/proxy.h"
#include "mcp/stage.h"
#include "supervisor/services.h"

namespace paddock::supervisor {

// One jail's way out. A request takes the stages from the bottom of this list to the top: the
// gateway names its destination, then come the policy, the MCP gate, the model proxy, the
// credentials and the send. Its reply returns through them, so it is scrubbed before it is stored.
struct Pipeline {
  Pipeline(const Services& services, std::shared_ptr<policy::Gate> its_gate,
           const llmproxy::Payer& payer, policy::Profile initial_profile,
           egress::Vault initial_vault, Strings known_names)
      : gate(std::move(its_gate)),
        profile(std::move(initial_profile)),
        vault(std::move(initial_vault)),
        timeline(services.store, payer.sandbox),
        judge(payer.name, profile, timeline, services.resolver, *gate),
        names(timeline, std::move(known_names)),
        context{services.loop, services.workers, services.ledger, profile, timeline, payer, *gate},
        internal(context, claims),
        send(judge, services.upstream, payer.sandbox),
        credentials(judge, vault, services.tokens, send),
        models(context, claims, credentials),
        tools(profile, *gate, timeline, models),
        rules(judge, tools, services.workers),
        gateway({services.loop, services.authority, services.dialer, judge, names, rules, tools,
                 internal}) {}

  std::shared_ptr<policy::Gate> gate;
  policy::Profile profile;
  egress::Vault vault;
  store::Timeline timeline;
  egress::Judge judge;
  egress::NameTable names;
  llmproxy::Context context;
  llmproxy::Claims claims;
  llmproxy::ConversationRoutes internal;

  egress::SendStage send;
  egress::CredentialStage credentials;
  llmproxy::Proxy models;
  mcp::Stage tools;
  egress::PolicyStage rules;
  egress::Gateway gateway;
};

}  // namespace paddock::supervisor
