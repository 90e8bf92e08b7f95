#pragma once

#include <optional>
#include <string>

#include "jail/spec.h"
#include "policy/profile.h"
#include "store/sandboxes.h"

namespace paddock::supervisor {

inline constexpr const char* usual_copy_target = "/workspace";

// What is fixed when a sandbox is created.
struct Settings {
  std::string home;       // the caller's home folder
  Strings profile_files;  // read-only, where they lie in a writable tree
  bool remove_on_exit = false;
  bool broad = false;        // the project may be a home folder or the like
  bool copy = false;         // it has its own copy of the project
  std::string profile_name;  // in a service, the granted profile that it runs under
  // Of a companion, which runs a local MCP server:
  std::string serves;  // the id of the agent's sandbox
  std::string server;
  Strings agent_trees;  // the host's trees that the agent can change
  std::string replays;  // the id of the sandbox whose recorded replies its model requests get
  struct Replay {
    std::int64_t after = 0;  // the turns of the run
    std::int64_t last = 0;
    std::int64_t start = 0;  // its checkpoint
    bool in_place = false;   // the copy stands at the project's path, where that run worked
  } replay;
  // Of the sandbox in which a snapshot is built:
  std::string builds;    // the build's folder
  bool as_root = false;  // its command is root in a tree of its own

  bool pooled = false;  // its first jail was made before it had a name
  bool filled = false;  // its copy came from a snapshot, and not from the project

  Json encode() const;
  static Settings decode(const Json& json);
};

inline constexpr size_t max_published_ports = 32;

struct PublishedPort {
  std::uint16_t host = 0;
  std::uint16_t jail = 0;

  // "[HOST_PORT:]PORT"
  static Result<PublishedPort> parse(std::string_view text);
};

// What a later daemon must know about a sandbox's latest jail.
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
  Strings revoked;            // credentials; the next jail takes the list over
  std::string frozen;         // why it is held still; empty if it is not
  bool checkpointed = false;  // it began with a checkpoint, and so gets the later ones
  std::string caller_path;    // where its MCP servers' programs are looked for
  bool asleep = false;        // a service stopped it as idle, and starts a jail again on demand
  bool woken = false;         // it is such a jail, and does not run `arguments`
  std::string snapshot;       // the folder of the build that it sees
  JsonArray skills;           // each with its name, description and path

  Json encode() const;
  static JailFacts decode(const Json& json);
};

// A stored record with its JSON read.
struct Sandbox {
  store::SandboxRecord record;
  Settings settings;
  policy::Profile profile;

  static Result<Sandbox> from(store::SandboxRecord record);
  bool in_service() const { return !settings.profile_name.empty(); }
  bool is_copy() const { return settings.copy; }
  bool is_companion() const { return !settings.serves.empty(); }
  bool is_replay() const { return !settings.replays.empty(); }
  bool is_build() const { return !settings.builds.empty(); }
  // Where its jail has its own copy of the project.
  std::string copy_target() const {
    return settings.replay.in_place ? record.project : usual_copy_target;
  }
};

struct CreateRequest {
  std::string name;  // empty: made from the project's
  std::string project;
  JsonArray profile;
  Settings settings;
};

struct RunRequest {
  Strings arguments;  // empty: the sandbox's last command
  std::string folder;
  StringMap environment;  // the caller's PATH, terminal and locale; nothing else is used
  std::uint32_t umask = 022;
  std::optional<jail::WindowSize> terminal;
  bool merge_stderr = false;
  bool attach = false;   // the caller takes the output, and the command ends if it goes away
  bool setup = false;    // a jail that fills the copy, and is not the sandbox's run
  Strings publish;       // none: those of the last jail
  StringMap git;         // "config", "ignore" and "attributes": the caller's own settings, as text
  bool wake = false;     // a jail that only waits for other commands
  bool recorded = true;  // whether an exec's output goes on the timeline
};

// Checks the request, and makes the record.
Result<store::SandboxRecord> new_record(const std::string& owner, const CreateRequest& request);

}  // namespace paddock::supervisor
