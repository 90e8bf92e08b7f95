#include "cli/manage.h"

#include "cli/allow_flags.h"
#include "cli/commands.h"
#include "cli/output.h"

namespace paddock::cli {
namespace {

// One name that fails does not spare the others.
template <class Request, class Reply>
Outcome for_each_name(Client& client, const Strings& names,
                      const contract::Route<Request, Reply>& route, Request request = {}) {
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
  std::optional<std::string> rule;
};

Outcome allow_rule(Client& client, const AllowOptions& options) {
  const Strings rules{options.rule.value_or("")};
  CO_TRY(co_await add_allow_rules(client, options.name, rules));
  co_return 0;
}

struct PublishOptions {
  std::string name;
  Strings ports;
};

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
          .parameters = {sandboxes_argument(&options->names),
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
          .parameters = {sandboxes_argument(names.get())},
          .action = with_daemon(freeze_jails, names)};
}

Command thaw_command() {
  const auto names = std::make_shared<Strings>();
  return {.name = "thaw",
          .summary = "Let a frozen jail go on",
          .parameters = {sandboxes_argument(names.get())},
          .action = with_daemon(thaw_jails, names)};
}

Command allow_command() {
  const auto options = std::make_shared<AllowOptions>();
  Command command{
      .name = "allow",
      .summary = "Add an allow rule to a sandbox",
      .detail = "A running jail has it at once.",
      .parameters = {sandbox_argument(&options->name),
                     Parameter{"rule", &options->rule, "[METHODS ]host[:port][/path]"}.required()},
      .action = with_daemon(allow_rule, options)};
  return with_lasting_rules(std::move(command));
}

Command publish_command() {
  const auto options = std::make_shared<PublishOptions>();
  return {.name = "publish",
          .summary = "Show a port of a running jail on localhost",
          .parameters = {sandbox_argument(&options->name),
                         Parameter{"ports", &options->ports, "[HOST_PORT:]PORT"}.required()},
          .action = with_daemon(publish_named, options)};
}

}  // namespace paddock::cli
