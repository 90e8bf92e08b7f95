#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/units.h"
#include "contract/messages/layer.h"
#include "policy/agent.h"
#include "policy/checkpoints.h"
#include "policy/credential.h"
#include "policy/generation.h"
#include "policy/integrations.h"
#include "policy/mcp.h"
#include "policy/personal.h"
#include "policy/prices.h"
#include "policy/push.h"
#include "policy/rate.h"
#include "policy/rule.h"
#include "policy/secret_rules.h"
#include "policy/tools.h"

namespace paddock::policy {

struct Limits {
  std::optional<std::int64_t> memory;
  std::optional<double> cpus;
  std::optional<std::int64_t> pids;
  std::optional<std::int64_t> disk;
  std::optional<std::int64_t> output;
  std::optional<Duration> time;
  std::optional<Duration> idle;
  std::optional<Duration> ttl;

  bool operator==(const Limits&) const = default;
};

// Paths as typed: "~/" is the caller's home folder, and a relative path starts at the project.
struct Files {
  std::string mode = "direct";
  Strings read;
  Strings write;
  Strings hide;
  Strings cache;
  Strings env;       // .env files, which are in `hide` too
  Strings show_env;  // globs of the names in them whose values are no secret

  std::string snapshot;  // of the daemon's configuration
  bool operator==(const Files&) const = default;
};

inline constexpr size_t max_forwarded_ports = 32;

struct Network {
  std::vector<Rule> allow;
  std::vector<Rule> ask;
  std::vector<Rule> deny;
  std::vector<Rule> graphql_reads;  // where a POST is allowed if it holds only GraphQL queries
  std::string unlisted = "deny";
  std::vector<AddressRange> private_ranges;
  std::set<std::uint16_t> forward;  // ports of the host's loopback
  std::vector<RateLimit> rate_limits;

  bool operator==(const Network&) const = default;
};

struct Llm {
  std::vector<Rule> hosts;
  Strings known_hosts;     // globs of names that count as `hosts` do
  Strings replaced_hosts;  // agents' own providers, for which another stands in
  std::optional<Strings> models;
  std::optional<Strings> hosted_tools;
  std::optional<std::int64_t> max_turns;
  std::optional<std::int64_t> max_total_tokens;
  std::optional<double> max_cost_usd;
  std::vector<Rule> unmetered;
  Prices prices;

  bool operator==(const Llm&) const = default;
};

// The tables [approvals] and [refusals].
struct Oversight {
  Duration approval_timeout = 10min;
  std::optional<Rate> max_refusals;
  std::string on_refusals = "freeze";
  bool operator==(const Oversight&) const = default;
};

struct Storage {
  bool presign = false;
  bool sync = false;
  bool operator==(const Storage&) const = default;
};

struct Profile {
  Limits limits;
  Files files;
  Network network;
  std::vector<PushRule> pushes;
  std::map<std::string, Credential> credentials;
  StringMap env;
  Llm llm;
  std::vector<ToolRule> tools;
  Mcp mcp;
  Oversight oversight;
  Checkpointing checkpoints;
  Storage storage;
  Integrations integrations;
  Strings skills;  // absolute globs of their folders
  Generation generation;
  Agent agent;
  SecretRules secrets;
  Personal personal;

  bool operator==(const Profile&) const = default;
};

// One file or preset, with `extends` already followed. Its name is for messages: the path, or
// "preset NAME".
using Layer = contract::Layer;

// Applies the layers in order, over the common one: lists join, later values win, later [[tools]]
// go first.
// The error has one "FILE:LINE: ..." line for each problem of the first layer that has any.
Result<Profile> combine(const std::vector<Layer>& layers);

// Applies a table as the layer of that name would be, to report its problems at its own lines.
void read_profile_table(TomlTable& table, const std::string& name, Profile& profile);

// An `extends` entry, with "FILE:LINE" for messages.
struct Reference {
  std::string target;
  std::string place;
};
std::vector<Reference> references_of(const Layer& layer);

// A layer that allows these rules.
Result<Layer> allow_layer(const Strings& rules);

}  // namespace paddock::policy
