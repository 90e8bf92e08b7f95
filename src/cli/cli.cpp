#include "cli/cli.h"

#include <unistd.h>

#include <CLI/CLI.hpp>

#include <algorithm>
#include <csignal>

#include "cli/check.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/trust.h"
#include "generated/version.h"

namespace paddock::cli {
namespace {

using Command = Outcome (*)(Client&, const Options&);

int exit_code_for(const Result<int>& outcome) {
  if (outcome) return *outcome;
  say(outcome.error().message);
  return exit_own_failure;
}

// A thread may be waiting on stdin, so the process ends here and destroys nothing.
Task<> run_and_exit(Command command, Client& client, const Options& options) {
  _exit(exit_code_for(co_await command(client, options)));
}

Result<int> with_daemon(Command command, const Options& options) {
  ignore(signal(SIGPIPE, SIG_IGN));
  Loop loop;
  ASSIGN(Client client, Client::from_environment(loop));
  loop.run(run_and_exit(command, client, options));
  return exit_own_failure;
}

class Interface {
 public:
  Interface(RunDaemon run_daemon, std::string_view first) {
    app_.set_version_flag("--version", fmt::format("paddock {}", version));
    app_.require_subcommand(0, 1);
    add_running();
    // Describing the other commands would add a millisecond to every start.
    if (first == "run") return;
    add_managing();
    add_reading();
    add_history();
    add_spending();
    add_rules();
    add_oversight();
    add_audit();
    add_ways_in();
    add_changes();
    add_moving();
    add_trigger();
    add_local(run_daemon);
  }

  int run(Strings arguments) {
    // What follows "--" is the agent's, whatever it looks like.
    const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
    if (dashes != arguments.end() &&
        contains(Strings{"run", "resume", "exec", "replay"}, arguments[0])) {
      options_.command.assign(dashes + 1, arguments.end());
      arguments.erase(dashes, arguments.end());
    }
    const std::string first = arguments.empty() ? "" : arguments[0];
    try {
      std::reverse(arguments.begin(), arguments.end());
      app_.parse(arguments);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      say(fmt::format("{}; {}", error.what(), hint_after(first)));
      return exit_own_failure;
    }
    if (action_) return exit_code_for(action_());
    print(app_.help());
    return exit_own_failure;
  }

 private:
  std::string hint_after(const std::string& first) const {
    if (contains(Strings{"run", "resume", "exec"}, first)) {
      return fmt::format("the command goes after --, see `paddock {} --help`", first);
    }
    if (contains(names_, first)) return fmt::format("see `paddock {} --help`", first);
    const auto guess = nearest(first, names_);
    return guess ? fmt::format("did you mean `paddock {}`?", *guess) : "see `paddock --help`";
  }

  CLI::App& add(const std::string& name, const std::string& help,
                const std::function<Result<int>()>& action) {
    names_.push_back(name);
    return *app_.add_subcommand(name, help)->callback([this, action] { action_ = action; });
  }

  CLI::App& add(const std::string& name, const std::string& help, Command command) {
    return add(name, help, [this, command] { return with_daemon(command, options_); });
  }

  CLI::App& add_named(const std::string& name, const std::string& help, Command command) {
    CLI::App& added = add(name, help, command);
    added.add_option("name", options_.name, "The sandbox")->required();
    return added;
  }

  // One value for each use of the flag. CLI11's own lists would split "[::1]" and "a,b".
  static void add_repeated(CLI::App& app, const std::string& flag, Strings& values,
                           const std::string& type, const std::string& help) {
    app.add_option(flag, help)
        ->type_name(type)
        ->take_all()
        ->each([&values](const std::string& value) { values.push_back(value); });
  }

  // An empty value is kept apart from a flag that was not given.
  static CLI::Option& add_optional(CLI::App& app, const std::string& flag,
                                   std::optional<std::string>& value, const std::string& type,
                                   const std::string& help) {
    return *app.add_option(flag, help)->type_name(type)->each([&value](const std::string& given) {
      value = given;
    });
  }

  void add_running() {
    CLI::App& run =
        add("run", "Run a command in a new sandbox: run [OPTIONS] -- COMMAND...", run_command);
    add_repeated(run, "-p,--profile", options_.profiles, "PRESET|FILE", "Add a profile");
    run.add_option("-n,--name", options_.name, "Name the sandbox");
    run.add_option("--project", options_.project,
                   "The folder that the agent may write (default: this git work tree or folder)");
    run.add_flag("--broad", options_.broad, "Accept a home folder, / or the like as the project");
    run.add_option("--git", options_.git_url, "Work on a clone of this repository")
        ->type_name("URL");
    add_repeated(run, "--forward", options_.forward, "PORT",
                 "Let the jail reach this port of localhost");
    add_repeated(run, "--env-file", options_.env_files, "FILE",
                 "Show the jail this file with placeholders for its credentials");
    run.add_flag("--rm", options_.remove_on_exit, "Delete the sandbox and its history afterwards");

    CLI::App& resume =
        add("resume", "Start a sandbox again: resume [NAME] [-- COMMAND...]", resume_command);
    resume.add_option("name", options_.name, "The sandbox (default: this folder's latest)");
    for (CLI::App* app : {&run, &resume}) {
      add_repeated(*app, "--allow", options_.rules, "RULE", "Allow [METHODS ]host[:port][/path]");
      add_repeated(*app, "--publish", options_.publish, "[HOST_PORT:]PORT",
                   "Show a port of the jail on localhost");
      app->add_flag("-d,--detach", options_.detach, "Run in the background, and print the name");
      app->add_flag("-q,--quiet", options_.quiet, "Print no summary afterwards");
    }
    add_named("exec", "Run a command in a running jail: exec NAME -- COMMAND...", exec_command);
    add_named("attach", "Join a running sandbox; Ctrl-\\ detaches", attach_command);
  }

  void add_managing() {
    CLI::App& stop = add("stop", "End a sandbox's jail, and keep the sandbox", stop_command);
    stop.add_option("names", options_.names, "The sandboxes")->required();
    stop.add_option("--grace", options_.grace, "Time between SIGTERM and SIGKILL (default: 5s)");
    stop.add_flag("-f,--force", options_.force, "Send SIGKILL at once");

    CLI::App& remove =
        add("rm", "Delete a sandbox, its home folder and its history", remove_command);
    remove.add_option("names", options_.names, "The sandboxes")->required();
    remove.add_flag("-f,--force", options_.force, "Kill its jail first");

    add_named("publish", "Show a port of a running jail on localhost", publish_command)
        .add_option("ports", options_.publish, "[HOST_PORT:]PORT")
        ->required();

    CLI::App& allow = add_named("allow", "Add an allow rule to a sandbox", allow_command);
    allow.add_option("rule", "[METHODS ]host[:port][/path]")
        ->required()
        ->each([this](const std::string& rule) { options_.rules.push_back(rule); });

    add_named("rotate", "Read a running sandbox's secrets again from their sources", rotate_command)
        .add_option("credentials", options_.credentials, "The credentials (default: all)");
    add_named("revoke", "Stop sending a credential for a sandbox, until it is rotated",
              revoke_command)
        .add_option("credentials", options_.credentials, "The credentials")
        ->required();
  }

  void add_reading() {
    CLI::App& list = add("ls", "List the sandboxes", list_command);
    CLI::App& log = add_named("log", "Show a sandbox's timeline", log_command);
    log.add_flag("-f,--follow", options_.follow, "Go on until the jail ends");
    CLI::App& doctor =
        add("doctor", "Start a jail, and report on each of its layers", doctor_command);
    for (CLI::App* app : {&list, &log, &doctor}) {
      app->add_flag("--json", options_.json, "Print one JSON object a line");
    }
  }

  void add_history() {
    CLI::App& history =
        add("history", "Show a sandbox's conversations, or search all of them", history_command);
    history.add_option("name", options_.name, "The sandbox");
    history.add_flag("--full", options_.full, "Do not shorten long messages");
    const auto counted_from_one =
        CLI::Range(std::int64_t{1}, std::int64_t{1000000000}).description("");
    auto* thread = history.add_option("--thread", options_.thread, "Show only this thread")
                       ->type_name("N")
                       ->check(counted_from_one);
    auto* json = history.add_flag("--json", options_.json, "Print one JSON object a line");
    auto* markdown =
        history.add_flag("--markdown", options_.markdown, "Print Markdown, with nothing shortened")
            ->excludes(json);
    auto* request = history
                        .add_option("--request", options_.request_of_turn,
                                    "Print one turn's request as it was sent")
                        ->type_name("TURN")
                        ->check(counted_from_one)
                        ->excludes(thread, markdown);
    add_optional(history, "--search", options_.search, "WORDS",
                 "Find the messages with all of these words")
        .excludes(thread, markdown, request);

    add("forget", "Delete a stopped sandbox's history, and keep the sandbox", forget_command)
        .add_option("names", options_.names, "The sandboxes")
        ->required();
  }

  void add_spending() {
    CLI::App& budget =
        add_named("budget", "Show or change what a sandbox may spend", budget_command);
    add_optional(budget, "--max-turns", options_.max_turns, "N", "Allow this many turns in all");
    add_optional(budget, "--max-tokens", options_.max_tokens, "N", "Allow this many tokens in all");
    add_optional(budget, "--max-cost", options_.max_cost, "USD", "Allow this cost in all");
    budget.add_flag("--json", options_.json, "Print one JSON object");

    CLI::App& usage = add("usage", "Sum the tokens and the cost of model calls", usage_command);
    usage.add_option("name", options_.name, "The sandbox (default: all, removed ones too)");
    usage.add_option("--by", options_.by, "What a row stands for")->type_name("day|model|sandbox");
    add_optional(usage, "--since", options_.since, "DURATION", "Go back only this far, like 7d");
    usage.add_flag("--json", options_.json, "Print one JSON object a line");
  }

  void add_rules() {
    CLI::App& explain = add(
        "explain", "Say what the proxy would do: explain [OPTIONS] [METHOD] URL", explain_command);
    add_repeated(explain, "-p,--profile", options_.profiles, "PRESET|FILE", "Add a profile");
    add_repeated(explain, "--allow", options_.rules, "RULE", "Allow [METHODS ]host[:port][/path]");
    explain.add_option("-n,--name", options_.name, "Start from this sandbox's profile");
    explain.add_flag("--json", options_.json, "Print one JSON object");
    explain.add_option("request", options_.request, "[METHOD] URL, or HOST:PORT for plain TCP")
        ->required();

    add_named("draft", "Print a profile for what a sandbox used and was refused", draft_command);
  }

  void add_oversight() {
    CLI::App& list = add("approvals", "Show what waits for a person", approvals_command);
    list.add_option("name", options_.name, "The sandbox (default: all)");
    list.add_flag("--json", options_.json, "Print one JSON object a line");
    list.add_flag("--remembered", options_.remembered, "List the answers that still count");
    list.add_option("--forget", options_.forget, "Drop a remembered answer")->type_name("ID");
    CLI::App& approve = add("approve", "Let what waits go ahead", approve_command);
    CLI::App& deny = add("deny", "Refuse what waits", deny_command);
    deny.add_option("--reason", options_.reason, "Tell the agent why");
    for (CLI::App* app : {&approve, &deny}) {
      app->add_option("id", options_.id, "The approval")->required();
      auto* here =
          app->add_flag("--sandbox", options_.for_sandbox, "Also its repeats in this sandbox");
      app->add_flag("--always", options_.always, "Also its repeats in any sandbox")->excludes(here);
    }
    add("freeze", "Hold a jail still", freeze_command)
        .add_option("names", options_.names, "The sandboxes")
        ->required();
    add("thaw", "Let a frozen jail go on", thaw_command)
        .add_option("names", options_.names, "The sandboxes")
        ->required();
  }

  CLI::App& add_within(CLI::App& group, const std::string& name, const std::string& help,
                       Command command) {
    return *group.add_subcommand(name, help)->callback([this, command] {
      action_ = [this, command] { return with_daemon(command, options_); };
    });
  }

  CLI::App& add_group(const std::string& name, const std::string& help) {
    names_.push_back(name);
    return *app_.add_subcommand(name, help)->require_subcommand(1);
  }

  void add_audit() {
    CLI::App& audit = add_group("audit", "Check the timelines: audit verify|head|key");
    CLI::App& verify = add_within(audit, "verify", "Look for edited, removed and reordered events",
                                  audit_verify_command);
    verify.add_option("name", options_.name, "The sandbox (default: all, removed ones too)");
    add_repeated(verify, "--head", options_.heads, "FILE", "Also hold them to this signed head");
    verify.add_option("--key", options_.key, "The public key that signed the heads")
        ->type_name("FILE");
    verify.add_option("--database", options_.database, "Check this file, without a daemon")
        ->type_name("FILE");
    verify.add_flag("--json", options_.json, "Print one JSON object a line");
    add_within(audit, "head", "Print a signed head, to keep elsewhere", audit_head_command);
    add_within(audit, "key", "Print the public key that signs heads", audit_key_command);
  }

  void add_ways_in() {
    CLI::App& ui = add("ui", "Serve the dashboard", ui_command);
    ui.add_option("--listen", options_.listen, "Where (default: on loopback)")
        ->type_name("[ADDRESS:]PORT");
    add_repeated(ui, "--host", options_.hosts, "NAME", "Also answer under this name");
    ui.add_option("--certificate", options_.certificate, "Serve TLS with this certificate")
        ->type_name("FILE");
    ui.add_option("--key", options_.key, "The certificate's key")->type_name("FILE");
    ui.add_flag("--no-open", options_.no_open, "Only print the link");
    CLI::App& mcp = add("mcp", "Give an MCP client, on stdio, tools inside a sandbox", mcp_command);
    mcp.add_option("name", options_.name, "The sandbox (default: a new one for this project)");
    add_repeated(mcp, "-p,--profile", options_.profiles, "PRESET|FILE",
                 "Add a profile to a new one");
    add_repeated(mcp, "--allow", options_.rules, "RULE", "Allow [METHODS ]host[:port][/path]");
    mcp.add_option("--project", options_.project, "The folder that a new one may write");
    mcp.add_flag("--rm", options_.remove_on_exit, "Delete a new one afterwards");
    CLI::App& copy = add("cp", "Copy files into or out of a sandbox", copy_command);
    copy.add_option("from", options_.from, "PATH or NAME:PATH")->required();
    copy.add_option("to", options_.to, "PATH or NAME:PATH")->required();
  }

  void add_changes() {
    CLI::App& list = add_named("checkpoints", "List a sandbox's checkpoints", checkpoints_command);
    CLI::App& diff = add_named("diff", "Show what has changed in a sandbox's files", diff_command);
    diff.add_option("--from", options_.from, "A turn or a checkpoint (default: the first)")
        ->type_name("POINT");
    diff.add_option("--to", options_.to, "Likewise (default: now)")->type_name("POINT");
    diff.add_flag("--stat", options_.stat, "Print a summary, and no patch");
    CLI::App& undo = add_named("undo", "Take a stopped sandbox's files back", undo_command);
    undo.add_option("--to", options_.to, "A turn or a checkpoint (default: before its last run)")
        ->type_name("POINT");
    CLI::App& apply = add_named("apply", "Bring a copy's changes into the project", apply_command);
    apply.add_option("--project", options_.project, "The folder to change (default: its project)");
    for (CLI::App* app : {&diff, &apply}) app->add_option("paths", options_.paths, "Only these");
    for (CLI::App* app : {&undo, &apply}) {
      app->add_flag("-f,--force", options_.force, "Also overwrite what you have edited since");
      app->add_flag("--dry-run", options_.dry_run, "Only say what would change");
    }
    CLI::App& fork = add_named("fork", "Make a new sandbox from a moment of another", fork_command);
    fork.add_option("new", options_.new_name, "The new sandbox")->required();
    fork.add_option("--at", options_.at, "The turn (default: now)")->type_name("TURN");
    CLI::App& replay =
        add_named("replay", "Run an agent again on its recorded model replies", replay_command);
    replay.add_flag("--keep", options_.keep, "Keep the replay's sandbox");
    replay.add_option("--run", options_.run, "Which of its runs (default: the first)")
        ->type_name("N");
    for (CLI::App* app : {&list, &diff, &replay})
      app->add_flag("--json", options_.json, "Print one JSON object a line");
  }

  void add_moving() {
    add_named("export", "Write a whole sandbox to a file or to S3", export_command)
        .add_option("to", options_.to, "FILE or s3://BUCKET/KEY")
        ->required();
    CLI::App& imported = add("import", "Make a sandbox from an export", import_command);
    imported.add_option("from", options_.from, "FILE or s3://BUCKET/KEY")->required();
    imported.add_option("-n,--name", options_.name, "Name it (default: as it was)");
    add_repeated(imported, "-p,--profile", options_.profiles, "PRESET|FILE", "Add a profile");
    CLI::App& snapshot = add_group("snapshot", "Manage prepared bases: snapshot build|ls|rm");
    add_within(snapshot, "build", "Build a snapshot now", snapshot_build_command)
        .add_option("name", options_.name, "The snapshot")
        ->required();
    add_within(snapshot, "ls", "List the snapshots", snapshot_list_command)
        .add_flag("--json", options_.json, "Print one JSON object a line");
    add_within(snapshot, "rm", "Delete a snapshot's builds", snapshot_remove_command)
        .add_option("name", options_.name, "The snapshot")
        ->required();
  }

  void add_trigger() {
    CLI::App& group = add_group("trigger", "Try a service's webhook or schedule: trigger test");
    CLI::App& test =
        add_within(group, "test", "Run it now, and print its result", trigger_test_command);
    test.add_option("name", options_.name, "The webhook or schedule")->required();
    test.add_option("file", options_.from, "The payload");
    test.add_option("--event", options_.event, "The name of GitHub's event")->type_name("NAME");
    test.add_flag("--json", options_.json, "Print a JSON object");
  }

  void add_local(RunDaemon run_daemon) {
    add("check", "Check a profile or a daemon configuration",
        [this] { return check_command(options_); })
        .add_option("files", options_.files, "The files")
        ->required();

    CLI::App& trust = add("trust", "Use this project's paddock.toml as it stands now",
                          [this] { return trust_command(options_); });
    trust.add_option("--project", options_.project, "The project (default: the one around here)");
    trust.add_flag("--revoke", options_.revoke, "Stop using it");

    CLI::App& daemon = add("daemon", "Run the daemon in the foreground",
                           [this, run_daemon] { return run_daemon(config_, ready_); });
    daemon.add_option("--config", config_,
                      "Its configuration (default: daemon.toml in its folder)");
    daemon.add_option("--ready-fd", ready_)->group("");
  }

  CLI::App app_{"Paddock runs an AI agent in a jail, with placeholder keys and an allowlist.",
                "paddock"};
  Options options_;
  Strings names_;
  std::string config_;
  int ready_ = -1;
  std::function<Result<int>()> action_;
};

}  // namespace

int run(int argc, char** argv, RunDaemon run_daemon) {
  return Interface(run_daemon, argc > 1 ? argv[1] : "")
      .run(Strings(argv + std::min(argc, 1), argv + argc));
}

}  // namespace paddock::cli
