#include "cli/command.h"

#include <unistd.h>

#include <csignal>

#include "cli/client.h"
#include "cli/output.h"

namespace paddock::cli {
namespace {

// A thread may be waiting on stdin, so the process ends here and destroys nothing.
Task<> run_and_exit(Outcome work) {
  _exit(exit_code_for(co_await std::move(work)));
}

}  // namespace

Parameter sandbox_argument(std::string* name) {
  return optional_sandbox_argument(name, "The sandbox (default: this folder's latest)").not_empty();
}

Parameter sandboxes_argument(Strings* names) {
  return Parameter{"names", names, "The sandboxes"}.offers(Offer::Sandboxes).required();
}

Parameter optional_sandboxes_argument(Strings* names) {
  return Parameter{"names", names, "The sandboxes (default: this folder's latest)"}
      .offers(Offer::Sandboxes)
      .not_empty();
}

Parameter optional_sandbox_argument(std::string* name, std::string_view help) {
  return Parameter{"name", name, help}.offers(Offer::Sandboxes);
}

Parameter json_flag(bool* json, std::string_view help) {
  return {"--json", json, help};
}

Parameter profile_flag(Strings* profiles, std::string_view help) {
  return Parameter{"-p,--profile", profiles, help}.takes("PRESET|FILE").offers(Offer::Profiles);
}

Parameter allow_flag(Strings* rules) {
  return Parameter{"--allow", rules, "Allow [METHODS ]host[:port][/path]"}.takes("RULE");
}

Parameter overwrite_flag(bool* force) {
  return {"-f,--force", force, "Also overwrite what you have edited since"};
}

Parameter dry_run_flag(bool* dry_run) {
  return {"--dry-run", dry_run, "Only say what would change"};
}

int exit_code_for(const Result<int>& outcome) {
  if (outcome) return *outcome;
  say(outcome.error().message);
  return exit_own_failure;
}

Action with_daemon(std::function<Outcome(Client&)> work) {
  return [work = std::move(work)]() -> Result<int> {
    ignore(signal(SIGPIPE, SIG_IGN));
    Loop loop;
    ASSIGN(Client client, Client::from_environment(loop));
    loop.run(run_and_exit(work(client)));
    return exit_own_failure;
  };
}

}  // namespace paddock::cli
