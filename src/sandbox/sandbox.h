#pragma once

#include <optional>
#include <string>

#include "base/units.h"
#include "jail/spec.h"
#include "policy/profile.h"
#include "store/sandboxes.h"

namespace paddock {

using Record = store::SandboxRecord;
using store::JailFacts;
using store::Settings;

inline constexpr const char* usual_copy_target = "/workspace";
// Stands for the project of a sandbox that has none. By convention no host has this folder.
inline constexpr const char* no_project = "/nonexistent";
// Such a sandbox works in its home folder, which takes the place of a copy.
inline constexpr const char* lone_user = "user";
inline constexpr const char* lone_home = "/home/user";

// A record with its profile's layers combined. That has a cost and can fail, so listing and
// removing sandboxes do without it.
struct Sandbox : Record {
  policy::Profile profile;

  static Result<Sandbox> from(Record record);

  bool in_service() const { return !settings.profile_name.empty(); }
  bool has_project() const { return project != no_project; }
  // Whether the caller's own agent, tools and git settings come along.
  bool is_personal() const {
    return profile.personal.enabled && !in_service() && !settings.home.empty() && !is_companion() &&
           !is_build() && has_project();
  }
  bool is_copy() const { return settings.copy; }
  // Fails while its copy is not whole.
  Status check_filled() const;
  bool is_companion() const { return companion() != nullptr; }
  bool is_replay() const { return replay() != nullptr; }
  // A replay sends nothing anywhere.
  bool is_synced() const { return profile.storage.sync && !is_replay(); }
  bool is_build() const { return build() != nullptr; }
  // Of a companion, the host's trees that its agent can change.
  Strings agent_trees() const { return is_companion() ? companion()->agent_trees : Strings(); }
  bool replays_in_place() const { return is_replay() && replay()->in_place; }
  // Where its jail has its own copy of the project.
  std::string copy_target() const {
    if (!has_project()) return lone_home;
    return replays_in_place() ? project : usual_copy_target;
  }
  // And where that is in the sandbox's own folder.
  const char* copy_subfolder() const { return has_project() ? "/workspace" : "/home"; }
};

// Applies what the record's caller has given up; see policy/narrowing.h.
Result<Strings> apply_bounds(const Record& record, policy::Profile& profile);

struct CreateRequest {
  std::string name;  // empty: made from the project's
  std::string project;
  JsonArray layers;
  Settings settings;
  store::Role role;
  store::MaybeNumber deadline;
};

// Checks the request, and makes a sandbox that is not stored yet. It reads the disk.
Result<Sandbox> draft_sandbox(const std::string& owner, CreateRequest request);

inline constexpr size_t max_published_ports = 32;

struct PublishedPort {
  std::uint16_t host = 0;
  std::uint16_t jail = 0;

  // "[HOST_PORT:]PORT"
  static Result<PublishedPort> parse(std::string_view text);
};

struct RunRequest {
  Strings arguments;  // empty: the sandbox's last command
  std::string folder;
  StringMap environment;  // the caller's PATH, terminal, locale and personal.variables
  std::uint32_t umask = 022;
  std::optional<jail::WindowSize> terminal;
  bool merge_stderr = false;
  bool attach = false;     // the caller takes the output, and the command ends if it goes away
  bool setup = false;      // a jail that fills the copy, and is not the sandbox's run
  Strings publish;         // none: those of the last jail
  StringMap git;           // the caller's own settings; see plan/git_files.h
  bool wake = false;       // a jail that only waits for other commands
  bool stands_by = false;  // the jail has no main command; a woken one has none either
  bool recorded = true;    // whether an exec's output goes on the timeline
  bool preview = false;    // it is only planned, and what is said once is not used up
  std::string by;          // the actor of the API call that asks for it

  bool folder_is_hint = true;  // the project will do, if the jail lacks `folder`

  // The rest is for an exec alone.
  StringMap variables;
  std::string cwd;                   // in the jail; it must exist
  Duration timeout{};                // zero: none
  std::optional<std::string> input;  // all of stdin
  std::string tag;
  bool followed = false;  // it is held up until the caller has come to Process::follow()
};

}  // namespace paddock
