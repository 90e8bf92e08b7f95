#include "cli/manage.h"

#include "cli/allow_flags.h"
#include "cli/commands.h"
#include "cli/latest.h"
#include "cli/output.h"

namespace paddock::cli {
namespace {

// One name that fails does not spare the others.
template <class Request, class Reply>
Outcome for_each_name(Client& client, Strings names, const contract::Route<Request, Reply>& route,
                      Request request = {}) {
  if (names.empty()) {
    CO_ASSIGN(std::string latest, co_await latest_here(client, Prefer::Running));
    names.push_back(std::move(latest));
  }
  int code = 0;
  for (const std::string& name : names) {
    const auto reply = co_await client.call(route(name, request));
    if (reply) continue;
    say(reply.error().message);
    code = exit_own_failure;
  }
  co_return code;
}

struct StopOptions {
  Strings names;
  std::string grace = "5s";
  bool force = false;
};

Outcome stop_jails(Client& client, const StopOptions& options) {
  Duration grace = 0ms;
  if (!options.force) {
    CO_ASSIGN(grace, parse_duration(options.grace));
  }
  const contract::Stop request{grace.count()};
  co_return co_await for_each_name(client, options.names, routes::stop_sandbox, request);
}

struct RemoveOptions {
  Strings names;
  bool force = false;
};

Outcome remove_sandboxes(Client& client, const RemoveOptions& options) {
  return for_each_name(client, options.names, routes::remove_sandbox, {.force = options.force});
}

Outcome forget_histories(Client& client, const Strings& names) {
  return for_each_name(client, names, routes::forget_turns);
}

Outcome freeze_jails(Client& client, const Strings& names) {
  return for_each_name(client, names, routes::freeze_sandbox);
}

Outcome thaw_jails(Client& client, const Strings& names) {
  return for_each_name(client, names, routes::thaw_sandbox);
}

struct AllowOptions {
  std::string name;
  Strings rules;
};

Outcome allow_rule(Client& client, const AllowOptions& options) {
  CO_TRY(co_await add_allow_rules(client, options.name, options.rules));
  co_return 0;
}

struct PublishOptions {
  std::string name;
  Strings ports;
};

bool is_port_operand(const std::string& word) {
  return word.find_first_not_of("0123456789:") == std::string::npos;
}

Outcome publish_named(Client& client, const PublishOptions& options) {
  CO_TRY(co_await publish_ports(client, options.name, options.ports));
  co_return 0;
}

}  // namespace

Task<Status> add_allow_rules(Client& client, std::string sandbox, Strings rules) {
  const contract::AllowRules request{std::move(rules)};
  CO_ASSIGN(const auto reply, co_await client.call(routes::allow(sandbox, request)));
  for (const std::string& notice : reply.notices) say(notice);
  co_return done;
}

Task<Status> publish_ports(Client& client, std::string sandbox, Strings ports) {
  for (const std::string& port : ports) {
    const contract::Publication request{port};
    CO_TRY(co_await client.call(routes::publish(sandbox, request)));
  }
  co_return done;
}

Command stop_command() {
  const auto options = std::make_shared<StopOptions>();
  return {.name = "stop",
          .summary = "End a sandbox's jail, and keep the sandbox",
          .parameters = {optional_sandboxes_argument(&options->names),
                         Parameter{"--grace", &options->grace,
                                   "Time between SIGTERM and SIGKILL (default: 5s)"}
                             .detailed("It is a duration, like 30s."),
                         Parameter{"-f,--force", &options->force, "Send SIGKILL at once"}},
          .action = with_daemon(stop_jails, options)};
}

Command remove_command() {
  const auto options = std::make_shared<RemoveOptions>();
  return {.name = "rm",
          .summary = "Delete a sandbox, its home folder and its history",
          .parameters = {sandboxes_argument(&options->names),
                         Parameter{"-f,--force", &options->force, "Kill its jail first"}},
          .action = with_daemon(remove_sandboxes, options)};
}

Command forget_command() {
  const auto names = std::make_shared<Strings>();
  return {.name = "forget",
          .summary = "Delete a stopped sandbox's history, and keep the sandbox",
          .detail =
              "The agent's own transcripts and the command lines go too. The project's files, the "
              "timeline and the spending stay.",
          .parameters = {sandboxes_argument(names.get())},
          .action = with_daemon(forget_histories, names)};
}

Command freeze_command() {
  const auto names = std::make_shared<Strings>();
  return {.name = "freeze",
          .summary = "Hold a jail still",
          .parameters = {optional_sandboxes_argument(names.get())},
          .action = with_daemon(freeze_jails, names)};
}

Command thaw_command() {
  const auto names = std::make_shared<Strings>();
  return {.name = "thaw",
          .summary = "Let a frozen jail go on",
          .parameters = {optional_sandboxes_argument(names.get())},
          .action = with_daemon(thaw_jails, names)};
}

Command allow_command() {
  const auto options = std::make_shared<AllowOptions>();
  return with_lasting_rules(
      {.name = "allow",
       .summary = "Allow a host for a sandbox, a project or always",
       .usage = "allow [NAME] RULE",
       .detail = "A running jail has it at once.",
       .parameters = {sandbox_argument(&options->name),
                      Parameter{"rule", &options->rules, "[METHODS ]host[:port][/path]"}},
       .action = with_sandbox(allow_rule, options, &options->name,
                              {.operands = &options->rules,
                               .is_operand = is_any_operand,
                               .required = "RULE",
                               .takes_one = true})});
}

Command publish_command() {
  const auto options = std::make_shared<PublishOptions>();
  return {.name = "publish",
          .summary = "Show a port of a running jail on localhost",
          .parameters = {sandbox_argument(&options->name),
                         Parameter{"ports", &options->ports, "[HOST_PORT:]PORT"}},
          .action = with_sandbox(publish_named, options, &options->name,
                                 {.prefer = Prefer::Running,
                                  .operands = &options->ports,
                                  .is_operand = is_port_operand,
                                  .required = "PORT"})};
}

}  // namespace paddock::cli
