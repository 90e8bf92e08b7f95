#include "cli/allow_flags.h"

#include "cli/allowances.h"
#include "cli/client.h"
#include "cli/manage.h"
#include "cli/output.h"
#include "cli/profiles.h"

namespace paddock::cli {
namespace {

using AllowanceScope = Allowances::Scope;

struct LastingOptions {
  std::optional<std::string> project;
  std::optional<std::string> always;
  std::optional<std::string> remove;
  bool list = false;
};

Status list_allowances(const Allowances& allowances) {
  for (const AllowanceScope scope : {AllowanceScope::Always, AllowanceScope::Project}) {
    ASSIGN(const Strings entries, allowances.list(scope));
    for (const std::string& entry : entries) {
      print(fmt::format("{:9}{}\n", scope == AllowanceScope::Always ? "always" : "project",
                        printable(entry)));
    }
  }
  return done;
}

Status take_back(const Allowances& allowances, const std::string& typed) {
  const auto tidy = Allowances::entry_for(typed);
  const std::string entry = tidy ? *tidy : typed;
  ASSIGN(const bool always, allowances.remove(AllowanceScope::Always, entry));
  ASSIGN(const bool here, allowances.remove(AllowanceScope::Project, entry));
  if (!always && !here)
    return fail("{} is not allowed always or for this project; see `paddock allow --list`", entry);
  say("new sandboxes will not have it; those that exist keep it");
  return done;
}

Outcome change_allowances(Client& client, const LastingOptions& options) {
  const std::optional<StateFolder>& state = client.state();
  if (!state) co_return fail("a service runs its granted profiles as they are; ask the operator");
  CO_ASSIGN(const std::string project, find_project(""));
  const Allowances allowances(*state, project);
  if (options.list || options.remove) {
    CO_TRY(options.remove ? take_back(allowances, *options.remove) : list_allowances(allowances));
    co_return 0;
  }
  const bool is_always = options.always.has_value();
  CO_ASSIGN(const std::string entry,
            Allowances::entry_for(options.always.value_or(options.project.value_or(""))));
  CO_ASSIGN(const Strings rules, Allowances::rules_of(entry));
  CO_TRY(allowances.add(is_always ? AllowanceScope::Always : AllowanceScope::Project, entry));
  CO_ASSIGN(const auto listing, co_await client.call(routes::list_sandboxes()));
  for (const contract::Sandbox& sandbox : listing.sandboxes) {
    if (sandbox.state != "running" || sandbox.project != project || rules.empty()) continue;
    CO_TRY(co_await add_allow_rules(client, sandbox.id, rules));
  }
  co_return 0;
}

bool is_given(const Parameter& argument) {
  if (const auto* text = std::get_if<std::string*>(&argument.target)) return !(*text)->empty();
  return !std::get<Strings*>(argument.target)->empty();
}

}  // namespace

Command with_lasting_rules(Command allow) {
  const auto options = std::make_shared<LastingOptions>();
  allow.action = [options, arguments = allow.parameters,
                  for_one_sandbox = allow.action]() -> Result<int> {
    const bool has_flag = options->project || options->always || options->remove || options->list;
    for (const Parameter& argument : arguments) {
      if (has_flag && is_given(argument))
        return fail("--project, --always, --list and --remove take no other argument");
    }
    return has_flag ? with_daemon(change_allowances, options)() : for_one_sandbox();
  };

  allow.parameters.insert(
      allow.parameters.end(),
      {Parameter{"--project", &options->project, "Allow it in this project from now on"}.takes(
           "RULE"),
       Parameter{"--always", &options->always, "Allow it in every project from now on"}
           .takes("RULE")
           .excludes("--project")
           .detailed("Both also take a preset's name, and reach this project's running jails."),
       Parameter{"--remove", &options->remove, "Take back a --project or --always"}
           .takes("RULE")
           .excludes("--project --always"),
       Parameter{"--list", &options->list, "Show what those two have allowed here"}.excludes(
           "--project --always --remove")});
  return allow;
}

}  // namespace paddock::cli
