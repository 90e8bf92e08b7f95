#pragma once

#include "contract/messages/common.h"
#include "contract/messages/prices.h"
#include "contract/messages/sandboxes.h"

namespace paddock::contract {

inline constexpr std::int64_t main_command = 1;

struct Window {
  static constexpr auto schema = "Window";
  std::int64_t rows = 0;
  std::int64_t columns = 0;

  Fields fields() { return {FIELD(rows), FIELD(columns)}; }
};

// What a start and an exec share.
struct Launch {
  Strings command;
  std::string folder;
  StringMap environment;
  std::int64_t umask = 022;
  std::optional<Window> terminal;
  bool merge_stderr = false;
  bool attach = false;

  Fields fields() {
    return {FIELD(command).about("A start without it repeats the last one."),
            FIELD(folder).about("Where it starts, as the host names a folder of the project. An "
                                "exec also takes what `cwd` does."),
            FIELD(environment)
                .about("For an exec, the same as `env`. A start takes only the variables of "
                       "terminal and locale, `personal.variables`, and the PATH on which a "
                       "personal daemon looks for the command."),
            FIELD(umask),
            FIELD(terminal),
            FIELD(merge_stderr),
            FIELD(attach).about(
                "Reply with the output, and end the command if the connection closes.")};
  }
};

struct Exec : Launch {
  StringMap env;
  std::string cwd;
  std::int64_t timeout_ms = 0;
  std::optional<std::string> input;
  std::string tag;
  bool wait = false;

  Fields fields() {
    return extended(
        Launch::fields(),
        {FIELD(env).about("Added to the jail's variables."),
         FIELD(cwd).about("A folder in the jail. A relative path starts at the project."),
         FIELD(timeout_ms).about("After this long its process group is killed. 0: never."),
         FIELD(input).called("stdin").about("All of its input, up to 8 MiB."),
         FIELD(tag).about("A name of your own for it, up to 256 bytes."),
         FIELD(wait).about("Reply once it has ended, with its output and exit code.")});
  }
};

struct Start : Launch, Secrets {
  Strings publish;
  StringMap git;
  bool setup = false;
  bool folder_is_hint = false;

  Fields fields() {
    return extended(
        extended(Launch::fields(), Secrets::fields()),
        {FIELD(publish).about("Each `[HOST_PORT:]PORT`."),
         FIELD(git).about("For the jail's git: the texts `config`, `aliases`, `ignore` and "
                          "`attributes`, the paths `hooks` and `repository-hooks` (which need "
                          "`admin`), and `signing`."),
         FIELD(setup).about("This jail fills a copy, and is not the sandbox's run."),
         FIELD(folder_is_hint).about("Start at the project if the jail lacks `folder`.")});
  }
};

struct SeenPath {
  std::string path;
  std::string access;
  std::string why;

  Fields fields() {
    return {FIELD(path), FIELD(access).one_of("read write link masked hidden"),
            FIELD(why).about("Empty for what every jail has.")};
  }
};

struct Grant {
  std::string what;
  std::string why;

  Fields fields() { return {FIELD(what), FIELD(why)}; }
};

struct Preview {
  std::vector<SeenPath> files;
  std::vector<Grant> network;
  std::vector<Grant> credentials;
  StringMap environment;
  Strings notices;

  Fields fields() {
    return {FIELD(files), FIELD(network), FIELD(credentials), FIELD(environment), FIELD(notices)};
  }
};

struct Started {
  static constexpr auto schema = "Started";
  std::int64_t process = 0;
  Strings notices;

  Fields fields() { return {FIELD(process).about("The main command is 1."), FIELD(notices)}; }
};

struct Command : Started {
  static constexpr auto schema = "Command";
  Strings command;
  std::string cwd;
  std::string tag;
  std::string by;
  std::string state;
  std::string started_at;
  std::optional<std::string> ended_at;
  std::optional<std::int64_t> exit_code;
  std::optional<std::string> reason;
  std::optional<std::string> out;
  std::optional<std::string> err;
  std::string out_base64;
  std::string err_base64;
  std::optional<std::uint64_t> out_bytes;
  std::optional<std::uint64_t> err_bytes;
  std::optional<bool> truncated;

  Fields fields() {
    return extended(
        Started::fields(),
        {FIELD(command), FIELD(cwd).omissible(), FIELD(tag).omissible(), FIELD(by).omissible(),
         FIELD(state).one_of("running ended"), FIELD(started_at).time(), FIELD(ended_at).time(),
         FIELD(exit_code).about("Null while it runs, and if its end was lost."),
         FIELD(reason).about("`exited`, `timeout`, `failed`, `stopped` or `lost`; for the main "
                             "command, that of `jail.ended`."),
         FIELD(out).called("stdout").omissible().about("Its last 1 MiB. Not in a list."),
         FIELD(err).called("stderr").omissible(),
         FIELD(out_base64)
             .called("stdout_base64")
             .omissible()
             .about("The exact bytes, if they are not UTF-8."),
         FIELD(err_base64).called("stderr_base64").omissible(),
         FIELD(out_bytes).called("stdout_bytes").omissible().about("How much it has written."),
         FIELD(err_bytes).called("stderr_bytes").omissible(),
         FIELD(truncated).omissible().about("Whether the start of either stream is missing.")});
  }
};

struct Commands {
  std::vector<Command> processes;

  Fields fields() { return {FIELD(processes)}; }
};

struct CommandQuery : Paging {
  std::string state;

  Fields fields() { return extended(Paging::fields(), {FIELD(state).one_of("running ended")}); }
};

struct CommandWait {
  std::int64_t timeout_ms = 0;

  Fields fields() {
    return {FIELD(timeout_ms).about("After this long, reply though it still runs. 0: never.")};
  }
};

struct OutputQuery {
  bool own = false;
  std::uint64_t out = 0;
  std::uint64_t err = 0;

  Fields fields() {
    return {FIELD(own).about("1 acts like `attach`, and needs `run`."),
            FIELD(out).called("stdout").about("The offset to begin at."),
            FIELD(err).called("stderr").about("The offset to begin at.")};
  }
};

struct InputQuery {
  std::optional<std::uint64_t> at;

  Fields fields() {
    return {FIELD(at).about("The last `offset`, which makes it safe to repeat a call.")};
  }
};

struct InputTaken {
  std::uint64_t offset = 0;

  Fields fields() { return {FIELD(offset).about("After these bytes.")}; }
};

struct StreamChoice {
  std::int64_t stream = 0;

  Fields fields() { return {FIELD(stream).required().about("0, 1 or 2.")}; }
};

struct Signalling {
  std::int64_t signal = 0;
  bool group = false;

  Fields fields() { return {FIELD(signal).required(), FIELD(group)}; }
};

struct Refused {
  std::string what;
  std::string why;
  std::string fix;
  std::int64_t count = 0;

  Fields fields() { return {FIELD(what), FIELD(why), FIELD(fix), FIELD(count)}; }
};

// The last frame of a command's output.
struct Exit {
  std::int64_t exit_code = 0;
  std::string reason;
  // These are the main command's alone.
  std::optional<std::int64_t> duration_ms;
  std::optional<std::int64_t> turns;
  std::optional<double> cost_usd;  // only where all of it is known
  std::optional<double> known_cost_usd;
  std::optional<Unpriced> unpriced;
  std::optional<std::vector<Refused>> refused;
  std::optional<Strings> runnables;
  std::optional<std::string> unsynced;  // why its last state is not in object storage

  Fields fields() {
    return {FIELD(exit_code),
            FIELD(reason),
            FIELD(duration_ms).omissible(),
            FIELD(turns).omissible(),
            FIELD(cost_usd).omissible(),
            FIELD(known_cost_usd).omissible(),
            FIELD(unpriced).omissible(),
            FIELD(refused).omissible(),
            FIELD(runnables).omissible(),
            FIELD(unsynced).omissible()};
  }
};

struct Waiting {
  std::string id;
  std::string summary;

  Fields fields() { return {FIELD(id), FIELD(summary)}; }
};

// The frame that says what waits for a person.
struct Attention {
  std::string sandbox;
  std::vector<Waiting> approvals;
  std::optional<std::string> frozen;
  Strings unlisted;                  // hosts whose refusal is put off for a moment, as rules
  Strings listening;                 // ports that are not published
  std::optional<std::string> delay;  // why model calls wait

  Fields fields() {
    return {FIELD(sandbox),  FIELD(approvals), FIELD(frozen),
            FIELD(unlisted), FIELD(listening), FIELD(delay).omissible()};
  }
};

struct Deciding {
  bool deciding = false;

  Fields fields() {
    return {FIELD(deciding).about(
        "True: they wait on, for up to two minutes. False: they are judged now.")};
  }
};

}  // namespace paddock::contract
