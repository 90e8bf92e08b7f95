#include "cli/run.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "base/files.h"
#include "base/process.h"
#include "base/size_notice.h"
#include "cli/attachment.h"
#include "cli/commands.h"
#include "cli/fill.h"
#include "cli/git_settings.h"
#include "cli/latest.h"
#include "cli/lookups.h"
#include "cli/manage.h"
#include "cli/output.h"
#include "cli/profiles.h"
#include "cli/summary.h"
#include "profiles/providers.h"
#include "workspace/project.h"

namespace paddock::cli {
namespace {

// A sandbox as the commands here need it.
struct Subject {
  std::string id;
  std::string name;
  std::string project;
  StringMap secrets;
  policy::Profile profile;
  bool running = false;
  bool kept = true;
  bool is_personal = service_variable().empty();
};

bool is_same_file(int a, int b) {
  struct stat first{};
  struct stat second{};
  return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

struct LaunchOptions {
  Strings command;
  Strings publish;
  bool detach = false;
  bool quiet = false;
};

contract::Launch launch_request(const LaunchOptions& options) {
  StringMap environment = whole_environment();
  std::erase_if(environment, [](const auto& variable) {
    return variable.first != "PATH" && !describes_terminal_or_locale(variable.first);
  });
  const mode_t mask = umask(0);
  umask(mask);
  const auto folder = real_path(".");
  contract::Launch request{.command = options.command,
                           .folder = folder && !options.command.empty() ? *folder : "",
                           .environment = std::move(environment),
                           .umask = mask,
                           .merge_stderr = is_same_file(STDOUT_FILENO, STDERR_FILENO),
                           .attach = !options.detach};
  // With -d, stdout is only for the name, and is often captured.
  if (options.detach ? isatty(STDIN_FILENO) != 0 : Terminal::is_available()) {
    request.terminal = Terminal::size();
    if (options.detach) request.merge_stderr = true;
  }
  return request;
}

contract::Exec exec_request(const Subject& subject, const LaunchOptions& options) {
  contract::Exec exec{launch_request(options)};
  exec.environment.erase("PATH");  // the jail has its own by now
  if (subject.project.empty() || !is_within(exec.folder, subject.project)) exec.folder.clear();
  return exec;
}

contract::Start start_request(const Subject& subject, const LaunchOptions& options) {
  contract::Start start{launch_request(options),
                        {subject.secrets},
                        options.publish,
                        gather_git_settings(subject.project, subject.is_personal)};
  // The caller may stand outside the project, or in a folder that a clone does not have.
  start.folder_is_hint = !start.folder.empty() && start.folder != subject.project;
  if (subject.is_personal) start.secrets.merge(look_up_secrets(subject.profile, subject.secrets));
  for (const auto& [name, value] : whole_environment()) {
    if (subject.is_personal && subject.profile.personal.asks_for(name))
      start.environment[name] = value;
  }
  return start;
}

Result<Subject> subject_from(const contract::SandboxWithProfile& sandbox, bool may_start) {
  const bool running = sandbox.state == "running" && !sandbox.woken;

  ASSIGN(const policy::Profile profile, policy::combine(sandbox.profile));
  ASSIGN(StringMap secrets, gather_secrets(sandbox.profile, may_start && !running));
  return Subject{sandbox.id, sandbox.name, sandbox.project, std::move(secrets), profile, running};
}

Task<Result<Subject>> look_up(Client& client, std::string name, bool may_start) {
  CO_ASSIGN(const auto found, co_await client.call(routes::get_sandbox(name)));
  CO_ASSIGN(Subject subject, subject_from(found, may_start));
  // A service's provider is its operator's choice.
  if (may_start && !subject.running && client.state())
    CO_TRY(profiles::check_provider(found.profile, profiles::Caller::here(found.project)));
  co_return subject;
}

// A personal daemon gets the profile's text, and a service the name of one that it has granted.
Result<contract::Creation> creation_request(const Client& client, const SandboxOptions& options,
                                            std::string_view program) {
  ASSIGN(const std::string project, find_project(options.project));
  contract::Creation request{{.project = project, .name = options.name}};
  request.remove_on_exit = options.remove_on_exit;
  request.awaits_setup = true;
  request.copy = !options.git_url.empty();
  const std::optional<StateFolder>& state = client.state();
  if (!state) {
    const ProfileOptions& asked = options.profile;
    if (asked.adds_to_a_profile()) {
      return fail(
          "a service runs one granted profile as it is, so it takes one -p and no --allow, "
          "--forward, --env-file, -e, --read or --write");
    }
    // The service cannot see this folder, so it is judged here, before it is uploaded.
    if (options.git_url.empty() && !options.broad)
      TRY(workspace::check_project(project, home_folder()));
    request.profile_name = asked.named.empty() ? "" : asked.named[0];
    return request;
  }
  ASSIGN(const Assembled profile, assemble_profile(options.profile, program, project, *state));
  TRY(gather_secrets(profile.layers, true));
  request.home = home_folder();
  request.broad = options.broad || !options.git_url.empty();
  request.profile = profile.layers;
  request.profile_files = profile.files;
  return request;
}

void give_size_notice() {
  if (!service_variable().empty()) return;
  const auto state = StateFolder::from_environment();
  if (const auto notice = state ? take_size_notice(*state) : std::nullopt) say(*notice);
}

Outcome follow(Attachment& attachment, http::Response output, const Subject& subject,
               const LaunchOptions& options) {
  CO_ASSIGN(const auto exit, co_await attachment.run(std::move(output)));
  if (!exit) {
    say(fmt::format("detached; go back with `paddock attach {}`", subject.name));
    co_return 0;
  }
  if (!options.quiet) {
    for (const std::string& line :
         summarize(*exit, subject.name, subject.kept, isatty(STDERR_FILENO) != 0))
      say(line);
    if (isatty(STDERR_FILENO) != 0) give_size_notice();
  }
  const auto code = static_cast<int>(exit->exit_code);
  if (exit->unsynced) {
    say(fmt::format("the last state of {} did not reach the bucket{}: {}", subject.name,
                    subject.kept ? "" : ", so it is kept until it has", *exit->unsynced));
    if (code == 0) co_return exit_own_failure;
  }
  // A script goes on after Ctrl-C unless its command has died of the signal itself.
  if (code == 128 + SIGINT && attachment.was_interrupted()) {
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    pthread_sigmask(SIG_UNBLOCK, &interrupt, nullptr);
    ignore(raise(SIGINT));
  }
  co_return code;
}

// A start waits for its checkpoint, which the first time reads every file.
Task<> show_progress(Client& client, std::string sandbox, std::shared_ptr<bool> waiting) {
  for (Duration pause = 700ms;; pause = std::min<Duration>(pause * 2, 5s)) {
    co_await sleep_for(pause);
    if (!*waiting) co_return;
    const auto listing = co_await client.call(routes::list_checkpoints(sandbox));
    if (!listing || !*waiting) co_return;
    const auto& progress = listing->under_way;
    if (!progress) continue;
    say(fmt::format("taking a checkpoint: {} files and {} so far", progress->files,
                    format_size(progress->bytes)));
  }
}

enum class Way : std::uint8_t { Start, Exec };

// `started` is set once the command runs.
Outcome launch(Client& client, const Subject& subject, const LaunchOptions& options, Way way,
               bool& started) {
  using Invocation = contract::InvocationFor<contract::Started>;
  const Invocation invocation =
      way == Way::Start ? routes::start_sandbox(subject.id, start_request(subject, options))
                        : Invocation{routes::exec(subject.id, exec_request(subject, options))};
  const auto starting = std::make_shared<bool>(way == Way::Start && !options.quiet);
  client.loop().spawn(show_progress(client, subject.id, starting));
  if (options.detach) {
    CO_ASSIGN(const auto reply, co_await client.call(invocation));
    started = true;
    if (int waiting = 0;
        isatty(STDIN_FILENO) == 0 && ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting > 0) {
      say("with -d, stdin is not passed on; give the command a file to read");
    }
    for (const std::string& notice : reply.notices) say(notice);
    print(subject.name + "\n");
    co_return 0;
  }
  CO_ASSIGN(Attachment * attachment,
            Attachment::create(client, {subject.id, subject.secrets, true, subject.project}));
  CO_ASSIGN(http::Response output, co_await client.send(invocation));
  started = true;
  *starting = false;
  co_return co_await follow(*attachment, std::move(output), subject, options);
}

Task<Status> fill_if_copy(Client& client, const contract::SandboxWithProfile& created,
                          const Subject& subject, const std::string& git_url) {
  if (created.mode != "copy") co_return done;
  if (created.filled) {
    if (!git_url.empty()) co_return fail("the snapshot brings the workspace, so --git cannot");
    say("the workspace is the snapshot's; this folder is not copied");
    co_return done;
  }
  const CopySource source{subject.project, git_url, subject.secrets, subject.profile};
  Status filled = co_await fill_copy(client, subject.id, source);
  const contract::Removal by_force{.force = true};
  if (!filled) ignore(co_await client.call(routes::remove_sandbox(subject.id, by_force)));
  co_return filled;
}

struct RunOptions {
  SandboxOptions sandbox;
  LaunchOptions launch;
};

Outcome first_run(Client& client, const contract::SandboxWithProfile& created,
                  const RunOptions& options, bool& started) {
  CO_ASSIGN(Subject subject, subject_from(created, false));
  subject.kept = !options.sandbox.remove_on_exit;
  CO_TRY(co_await fill_if_copy(client, created, subject, options.sandbox.git_url));
  co_return co_await launch(client, subject, options.launch, Way::Start, started);
}

Outcome join_running(Client& client, const Subject& subject, const LaunchOptions& options) {
  const contract::Secrets secrets{subject.secrets};
  CO_TRY(co_await client.call(routes::resend_secrets(subject.id, secrets)));
  if (options.detach) {
    print(subject.name + "\n");
    co_return 0;
  }
  CO_ASSIGN(Attachment * attachment,
            Attachment::create(client, {subject.id, subject.secrets, false, subject.project}));
  CO_ASSIGN(http::Response output,
            co_await client.send(routes::read_output(subject.id, contract::main_command)));
  co_return co_await follow(*attachment, std::move(output), subject, options);
}

Outcome run_new(Client& client, const RunOptions& options) {
  if (options.launch.command.empty()) co_return fail("name a command, as in `paddock run -- bash`");
  SandboxOptions sandbox = options.sandbox;
  sandbox.profile.arguments = options.launch.command;
  CO_ASSIGN(const auto created,
            co_await create_sandbox(client, sandbox, options.launch.command.front()));
  bool started = false;
  auto outcome = co_await first_run(client, created, options, started);
  // A sandbox that never ran holds nothing, and would only block its name.
  if (!started) ignore(co_await client.call(routes::remove_sandbox(created.id)));
  co_return outcome;
}

struct ResumeOptions {
  std::string name;
  Strings rules;
  LaunchOptions launch;
};

Outcome resume_sandbox(Client& client, const ResumeOptions& options) {
  CO_ASSIGN(const Subject subject, co_await look_up(client, options.name, !client.is_service()));
  if (subject.running && !options.launch.command.empty()) {
    co_return fail("{0} is running; add a command with `paddock exec {0} -- ...`, or stop it first",
                   subject.name);
  }
  if (!options.rules.empty()) CO_TRY(co_await add_allow_rules(client, subject.id, options.rules));
  if (subject.running) {
    CO_TRY(co_await publish_ports(client, subject.id, options.launch.publish));
    co_return co_await join_running(client, subject, options.launch);
  }
  bool started = false;
  co_return co_await launch(client, subject, options.launch, Way::Start, started);
}

struct ExecOptions {
  std::string name;
  LaunchOptions launch;
};

Outcome exec_in_jail(Client& client, const ExecOptions& options) {
  CO_ASSIGN(const Subject subject, co_await look_up(client, options.name, false));
  bool started = false;
  co_return co_await launch(client, subject, options.launch, Way::Exec, started);
}

Outcome attach_to(Client& client, const std::string& name) {
  CO_ASSIGN(const Subject subject, co_await look_up(client, name, false));
  const LaunchOptions options;
  co_return co_await join_running(client, subject, options);
}

Parameter publish_flag(Strings* ports) {
  return Parameter{"--publish", ports, "Show a port of the jail on localhost"}.takes(
      "[HOST_PORT:]PORT");
}

Parameter detach_flag(bool* detach) {
  return {"-d,--detach", detach, "Run in the background, and print the name"};
}

Parameter quiet_flag(bool* quiet) {
  return {"-q,--quiet", quiet, "Print no summary afterwards"};
}

}  // namespace

Task<Result<contract::SandboxWithProfile>> create_sandbox(Client& client,
                                                          const SandboxOptions& options,
                                                          std::string program) {
  CO_ASSIGN(const auto request, creation_request(client, options, program));
  CO_ASSIGN(auto created, co_await client.call(routes::create_sandbox(request)));
  if (service_variable() != "PADDOCK_URL" || created.mode == "copy") co_return created;
  // It has taken the project's path for one of its own host.
  ignore(co_await client.call(routes::remove_sandbox(created.id)));
  co_return fail(
      Fault::Invalid,
      "PADDOCK_URL names a personal daemon; only a service takes a project from another machine");
}

Task<Result<http::Response>> start_held(Client& client, contract::SandboxWithProfile sandbox,
                                        Strings command, bool is_new) {
  CO_ASSIGN(const Subject subject, subject_from(sandbox, !is_new && !client.is_service()));
  const LaunchOptions options{.command = std::move(command)};
  if (is_new) CO_TRY(co_await fill_if_copy(client, sandbox, subject, ""));
  contract::Start request = start_request(subject, options);
  request.terminal.reset();
  co_return co_await client.send(routes::start_sandbox(subject.id, request));
}

Outcome start_without_keys(Client& client, contract::Sandbox sandbox, Strings command) {
  const Subject subject{sandbox.id, sandbox.name, sandbox.project};
  const LaunchOptions options{.command = std::move(command), .quiet = true};
  bool started = false;
  co_return co_await launch(client, subject, options, Way::Start, started);
}

Result<contract::Start> start_request_for(const contract::SandboxWithProfile& sandbox,
                                          Strings command) {
  ASSIGN(const Subject subject, subject_from(sandbox, false));
  return start_request(subject, {.command = std::move(command)});
}

std::vector<Parameter> sandbox_flags(SandboxOptions& sandbox) {
  ProfileOptions& profile = sandbox.profile;
  return {
      profile_flag(&profile.named).detailed("With the service, name one that is granted to you."),
      Parameter{"--project", &sandbox.project,
                "The folder that the agent may write (default: this git work tree or folder)"}
          .offers(Offer::Folders),
      Parameter{"--broad", &sandbox.broad, "Accept a home folder, / or the like as the project"},
      Parameter{"--read", &profile.readable, "Let the jail read this too"}.takes("PATH").offers(
          Offer::Files),
      Parameter{"--write", &profile.writable, "Let the jail change this too"}.takes("PATH").offers(
          Offer::Files),
      Parameter{"-e,--env", &profile.variables, "Set a variable, or pass yours in"}
          .takes("NAME[=VALUE]")
          .detailed("A well-known key stays outside, and the jail gets a placeholder."),
      Parameter{"--env-file", &profile.env_files,
                "Show the jail this file with placeholders for its credentials"}
          .takes("FILE")
          .offers(Offer::Files)
          .detailed("Paddock says which other values were withheld."),
      allow_flag(&profile.rules),
      Parameter{"--forward", &profile.forward, "Let the jail reach this port of localhost"}.takes(
          "PORT")};
}

Command run_command() {
  const auto options = std::make_shared<RunOptions>();
  SandboxOptions& sandbox = options->sandbox;
  std::vector<Parameter> parameters = sandbox_flags(sandbox);
  parameters.insert(
      parameters.end(),
      {publish_flag(&options->launch.publish),
       Parameter{"-n,--name", &sandbox.name, "Name the sandbox"},
       Parameter{"--git", &sandbox.git_url, "Work on a clone of this repository"}
           .takes("URL")
           .detailed("It is cloned under the profile's network rules."),
       Parameter{"--rm", &sandbox.remove_on_exit, "Delete the sandbox and its history afterwards"},
       detach_flag(&options->launch.detach), quiet_flag(&options->launch.quiet)});
  return {.name = "run",
          .summary = "Run a command in a new sandbox",
          .usage = "run [OPTIONS] -- COMMAND...",
          .parameters = std::move(parameters),
          .after_dashes = &options->launch.command,
          .action = with_daemon(run_new, options)};
}

Command resume_command() {
  const auto options = std::make_shared<ResumeOptions>();
  return {
      .name = "resume",
      .summary = "Start a sandbox again",
      .usage = "resume [NAME] [-- COMMAND...]",
      .detail =
          "It gets a new jail, by default for its last command. If it is running, it is joined.",
      .parameters = {sandbox_argument(&options->name), allow_flag(&options->rules),
                     publish_flag(&options->launch.publish), detach_flag(&options->launch.detach),
                     quiet_flag(&options->launch.quiet)},
      .after_dashes = &options->launch.command,
      .action = with_sandbox(resume_sandbox, options, &options->name)};
}

Command exec_command() {
  const auto options = std::make_shared<ExecOptions>();
  return {
      .name = "exec",
      .summary = "Run a command in a running jail",
      .usage = "exec [NAME] -- COMMAND...",
      .parameters = {sandbox_argument(&options->name)},
      .after_dashes = &options->launch.command,
      .action = with_sandbox(exec_in_jail, options, &options->name, {.prefer = Prefer::Running})};
}

Command attach_command() {
  const auto name = std::make_shared<std::string>();
  return {.name = "attach",
          .summary = "Join a running sandbox; Ctrl-\\ detaches",
          .detail = "The main command's recent output comes first.",
          .parameters = {sandbox_argument(name.get())},
          .action = with_sandbox(attach_to, name, name.get(), {.prefer = Prefer::Running})};
}

}  // namespace paddock::cli
