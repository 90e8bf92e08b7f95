#pragma once

#include <string>
#include <variant>

#include "base/json.h"
#include "store/database.h"

// A sandbox as it is stored. Its JSON columns are read and written here, and nowhere else.

namespace paddock::store {

// The usual kind: it runs what its owner starts.
struct Agent {};

// Runs one local MCP server of an agent's profile.
struct Companion {
  std::string agent;  // the id of that sandbox
  std::string server;
  Strings agent_trees;  // the host's trees that the agent can change
};

// Its model requests get the replies that another sandbox recorded in one run.
struct Replay {
  std::string source;      // the id of that sandbox
  std::int64_t after = 0;  // the turns of the run
  std::int64_t last = 0;
  std::int64_t start = 0;  // its checkpoint
  bool in_place = false;   // the copy stands at the project's path, where that run worked
};

// Runs a snapshot's set-up command.
struct Build {
  std::string folder;
  bool as_root = false;  // its command is root in a tree of its own
};

using Role = std::variant<Agent, Companion, Replay, Build>;

// The choices that only E2B's protocol offers.
struct E2bTerms {
  bool deadline_freezes = false;   // in place of stopping it
  bool resumes_on_demand = false;  // a request to its inside ends a pause
  bool has_private_ports = false;  // they need the traffic token
};

// What the caller who created a sandbox chose for its whole life. A fork has the same.
struct Terms {
  StringMap labels;
  StringMap environment;
  Json bounds;                // a contract::Bounds; null if its profile is not narrowed
  std::string asked_profile;  // the name by which its profile was asked for
  bool stands_by = false;     // until it is given a main command, its jails only wait for others
  bool deadline_removes = false;  // or else it stops
  bool needs_no_admin = false;    // nothing of a personal daemon's user was chosen by the caller
  E2bTerms e2b;
};

struct Settings {
  std::string home;       // the caller's home folder
  Strings profile_files;  // read-only, where they lie in a writable tree
  bool remove_on_exit = false;
  bool broad = false;        // the project may be a home folder or the like
  bool copy = false;         // it has its own copy of the project
  std::string profile_name;  // in a service, the granted profile that it runs under
  bool pooled = false;       // its first jail was made before it had a name
  bool filled = false;       // its copy came from a snapshot, and not from the project
  bool unfilled = false;     // its copy is yet to be filled, or was cut short
  bool unnamed = false;      // its name was made up for it
  // If the team's agent began its latest run: the webhook or schedule, or the person as "slack:ID".
  std::string trigger;
  std::string requester;
  Terms terms;
};

// What a later daemon, or a later start, must know about a sandbox's latest jail.
struct JailFacts {
  Strings arguments;
  std::string folder;
  StringMap environment;
  Strings credentials;  // those whose placeholders it was given

  bool attached = false;
  bool setup = false;
  Strings published;
  Strings disk_trees;            // what limits.disk counts,
  std::int64_t disk_before = 0;  // less this much of the user's own
  Json guard;
  std::string freezer;
  std::int64_t init_pid = 0;  // with its birth, a jail::ProcessName
  std::string init_birth;
  Strings revoked;            // credentials; the next jail takes the list over
  std::string frozen;         // why it is held still; empty if it is not
  bool checkpointed = false;  // it began with a checkpoint, and so gets the later ones
  std::string repository;     // git's folder, if it lies outside the project; checkpoints cover it
  std::string caller_path;    // where its MCP servers' programs are looked for
  bool asleep = false;        // a service stopped it as idle, and starts a jail again on demand
  bool woken = false;         // it is such a jail, and does not run `arguments`
  std::string snapshot;       // the folder of the build that it sees
  JsonArray skills;           // each with its name, description and path
  // Once `forget` has emptied `arguments`, their first word, by which an import picks its preset.
  std::string forgotten_program;
};

struct SandboxRecord {
  std::string id;
  std::string owner;
  std::string name;
  std::string project;
  Role role;
  Settings settings;
  JsonArray layers;  // of its profile
  std::string seed;
  std::int64_t created_at = 0;
  bool running = false;
  JailFacts jail;
  MaybeNumber started_at;
  MaybeNumber exit_code;
  std::int64_t turns = 0;  // in its life, forgotten ones too, when this was read
  MaybeNumber deadline;

  // Each is null for a sandbox of another kind.
  const Companion* companion() const { return std::get_if<Companion>(&role); }
  const Replay* replay() const { return std::get_if<Replay>(&role); }
  const Build* build() const { return std::get_if<Build>(&role); }
};

// The JSON columns, as text.
struct SandboxColumns {
  std::string settings;
  std::string profile;
  std::string jail;
};
SandboxColumns encode_columns(const SandboxRecord& record);
// A member that an earlier release did not write keeps its default.
Status decode_columns(const SandboxColumns& columns, SandboxRecord& record);

}  // namespace paddock::store
