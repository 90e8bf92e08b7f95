#pragma once

#include "base/json.h"
#include "config/cron.h"
#include "policy/credential.h"
#include "policy/endpoint.h"

// The tables [agent], [slack], [triggers], [webhooks] and [schedules] of a service.

namespace paddock::config {

struct DaemonConfig;

// The one agent that all triggers run. Its commands read their task on stdin.
struct AgentLoop {
  std::string caller;  // who owns its sandboxes
  Strings command;
  Strings resume;
};

struct SlackConfig {
  struct Access {
    Strings channels;  // none: any
    Strings users;
    std::string profile;
  };
  policy::Source bot_token;  // unset: there is no Slack
  policy::Source app_token;
  policy::Source signing_secret;
  std::string api_url = "https://slack.com/api/";
  Strings approvers;
  StringMap approval_channels;  // by the caller whose approvals are posted there
  std::vector<Access> access;
  bool follows_replies = true;
  std::int64_t max_running = 8;

  // Empty for one who gets nothing. A guest from another workspace must be named.
  std::string profile_for(const std::string& channel, const std::string& user, bool is_guest) const;
};

// What starts a run in the background.
struct Trigger {
  std::string profile;
  std::string prompt;
  std::string channel;  // where its result goes
  std::string url;
  policy::Source url_secret;
  bool keep = false;
  std::string repository;  // the URL to clone

  // Of a webhook:
  std::string signature;  // "github", "standard" or "hmac"; empty for a schedule
  policy::Source secret;
  policy::Source previous_secret;  // also accepted, while the sender changes over
  std::string header = "X-Signature";
  std::string id_header;
  Strings events;
  Json when;  // patterns of payloads; null: none
  Json unless;
  bool bots = false;     // whether their comments count
  Strings repositories;  // those from which a payload chooses
  bool shares_sandboxes = false;
  Strings sandbox_per;  // the members of a payload that name its sandbox; none: its issue
  std::int64_t max_chain = 5;

  // Of a schedule, one of:
  std::optional<Cron> cron;
  std::optional<Duration> every;
  TimeZone zone;
};

struct TriggerConfig {
  AgentLoop agent;
  SlackConfig slack;
  std::optional<policy::Endpoint> listen;
  std::string certificate;
  std::string key;
  std::int64_t max_running = 4;
  std::int64_t max_queued = 1000;
  std::int64_t max_queued_from_github = 20'000;  // which never sends a refused delivery again
  std::map<std::string, Trigger> triggers;       // webhooks and schedules

  std::int64_t queue_limit(const std::string& trigger) const;
};

// From the root of the configuration, after its profiles, its callers and its audit.
void read_trigger_config(policy::TomlTable& root, DaemonConfig& config);

}  // namespace paddock::config
