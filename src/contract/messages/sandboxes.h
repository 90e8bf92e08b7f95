#pragma once

#include "contract/messages/layer.h"
#include "contract/messages/narrowing.h"

namespace paddock::contract {

struct Sandbox {
  static constexpr auto schema = "Sandbox";
  std::string name;
  std::string id;
  std::string state;
  std::optional<std::string> frozen;
  std::optional<std::int64_t> exit_code;
  std::string project;
  std::string mode;
  bool filled = false;
  bool woken = false;
  bool asleep = false;
  Strings published;
  Strings command;
  std::int64_t turns = 0;
  std::string created_at;
  std::optional<std::string> started_at;
  std::optional<std::string> serves;
  std::optional<std::string> prompt;
  std::optional<bool> trivial;
  std::optional<std::string> caller;
  StringMap labels;
  std::optional<std::string> profile_name;
  std::optional<std::string> deadline;
  std::string on_deadline;
  std::optional<std::string> end_reason;

  Fields fields() {
    return {
        FIELD(name),
        FIELD(id),
        FIELD(state).one_of("created running stopped"),
        FIELD(frozen).about("Why it is frozen."),
        FIELD(exit_code),
        FIELD(project).about("Empty if it has none."),
        FIELD(mode).one_of("direct copy"),
        FIELD(filled).about("Its copy came from a snapshot."),
        FIELD(woken).about("Running after a sleep, without its command."),
        FIELD(asleep).about("Stopped as idle; exec, files and MCP wake it."),
        FIELD(published),
        FIELD(command),
        FIELD(turns),
        FIELD(created_at).time(),
        FIELD(started_at).time(),
        FIELD(serves).about("If it runs a local MCP server, the id of the agent's sandbox."),
        FIELD(prompt).about("With `activity`: the start of the first prompt."),
        FIELD(trivial).about("With `activity`: it was given no name, has stopped, and has no "
                             "turn, no request and no changed file."),
        FIELD(caller).omissible().about("Whose it is, where an operator sees another's."),
        FIELD(labels),
        FIELD(profile_name).about("The name by which its profile was asked for."),
        FIELD(deadline).time(),
        FIELD(on_deadline).one_of("remove stop"),
        FIELD(end_reason).omissible().about("With `activity`, once stopped: as in `jail.ended`.")};
  }
};

struct SandboxWithProfile : Sandbox {
  static constexpr auto schema = "SandboxWithProfile";
  std::vector<Layer> profile;

  Fields fields() { return extended(Sandbox::fields(), {FIELD(profile)}); }
};

struct SandboxQuery {
  bool activity = false;
  bool all = false;
  Strings label;
  std::string state;
  std::optional<std::int64_t> limit;
  std::string after;
  bool newest_first = false;

  Fields fields() {
    return {
        FIELD(activity).about("1: also tell what each was used for."),
        FIELD(all).about("1: for an operator, also those of the other callers."),
        FIELD(label).about("`KEY=VALUE`. Only those that have each of these."),
        FIELD(state).one_of("running stopped").about("`stopped` includes those that never ran."),
        FIELD(limit).about("1 to 1000: a page of that many, in the order of their creation."),
        FIELD(after).about("With `limit`: the `next` of the page before."),
        FIELD(newest_first).about("With `limit`: 1 reverses the order.")};
  }
};

struct Sandboxes {
  std::vector<Sandbox> sandboxes;
  std::string next;

  Fields fields() {
    return {FIELD(sandboxes),
            FIELD(next).omissible().about("If another page follows, its `after`.")};
  }
};

// What a client chooses of any new sandbox, made or imported.
struct NewSandbox {
  std::string project;
  std::string name;
  std::string home;
  std::vector<Layer> profile;
  std::string profile_name;
  Strings profile_files;
  bool broad = false;

  Fields fields() {
    return {
        FIELD(project).required().about("An absolute path."),
        FIELD(name),
        FIELD(home),
        FIELD(profile).about("Applied in order. Not for a service."),
        FIELD(profile_name)
            .about("A granted profile, or on a personal daemon one of `[profiles]` or a preset."),
        FIELD(profile_files).about("Files to keep read-only."),
        FIELD(broad).about("The project may be a home folder or the like.")};
  }
};

struct Creation : NewSandbox, Bounds {
  bool remove_on_exit = false;
  bool copy = false;
  bool awaits_setup = false;
  bool start = false;
  StringMap secrets;
  StringMap labels;
  StringMap env;
  std::optional<std::int64_t> lifetime_ms;
  std::string on_deadline;

  Fields fields() {
    Fields common = extended(NewSandbox::fields(), Bounds::fields());
    common.front() = FIELD(project).about(
        "An absolute path. Without one, the sandbox works in its own /home/user.");
    return extended(
        std::move(common),
        {FIELD(remove_on_exit),
         FIELD(copy).about("It gets a folder of its own, which starts empty."),
         FIELD(awaits_setup)
             .about("If it gets an empty copy, it cannot be used until a start with `setup` has "
                    "exited with 0. It is removed if that fails, or has not come in a week."),
         FIELD(start).about("Start it too, with a jail that only waits for commands."),
         FIELD(secrets).about("With `start`: the values of `env:` sources, by their names."),
         FIELD(labels).about("Up to 64. A key has up to 128 bytes and no `=`, a value up to 4096."),
         FIELD(env).about("For all of its commands; up to 256 KiB."),
         FIELD(lifetime_ms).about("Sets its deadline, from now."),
         FIELD(on_deadline)
             .one_of("remove stop")
             .about("By default `stop` with a project, and `remove` without.")});
  }
};

struct Lifetime {
  std::optional<std::int64_t> lifetime_ms;

  Fields fields() {
    return {FIELD(lifetime_ms).about("From now. Without it, there is no deadline.")};
  }
};

struct Removal {
  bool force = false;

  Fields fields() { return {FIELD(force).about("1: also if it is running.")}; }
};

struct Stop {
  std::int64_t grace_ms = 5000;

  Fields fields() { return {FIELD(grace_ms)}; }
};

struct AllowRules {
  Strings rules;

  Fields fields() { return {FIELD(rules).required()}; }
};

struct Publication {
  std::string port;

  Fields fields() { return {FIELD(port).required().about("`[HOST_PORT:]PORT`")}; }
};

struct Secrets {
  StringMap secrets;

  Fields fields() {
    return {FIELD(secrets).about("The values of `env:` sources, by their names.")};
  }
};

struct Rotation : Secrets {
  Strings credentials;

  Fields fields() {
    return extended(Secrets::fields(),
                    {FIELD(credentials).about("None: all that are not revoked.")});
  }
};

struct Revocation {
  Strings credentials;

  Fields fields() { return {FIELD(credentials)}; }
};

struct Since {
  std::int64_t since = 0;

  Fields fields() { return {FIELD(since).about("Milliseconds since 1970.")}; }
};

struct Sample {
  std::int64_t time_ms = 0;
  std::int64_t cpu_percent = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t processes = 0;

  Fields fields() {
    return {FIELD(time_ms), FIELD(cpu_percent), FIELD(memory_bytes), FIELD(processes)};
  }
};

struct Samples {
  std::vector<Sample> samples;

  Fields fields() { return {FIELD(samples)}; }
};

}  // namespace paddock::contract
