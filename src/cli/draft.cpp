#include "profiles/draft.h"

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/latest.h"
#include "cli/output.h"
#include "cli/timeline.h"

namespace paddock::cli {
namespace {

Outcome print_draft(Client& client, const std::string& name) {
  CO_ASSIGN(const auto sandbox, co_await client.call(routes::get_sandbox(name)));

  CO_ASSIGN(policy::Profile profile, policy::combine(sandbox.profile));
  profiles::Draft draft(sandbox.profile, std::move(profile));
  const PageReader learn = [&](const std::vector<contract::Event>& events) {
    for (const contract::Event& event : events) draft.add(event);
  };
  CO_TRY(co_await read_timeline(client, name, 0, learn));
  CO_ASSIGN(const std::string text, draft.text());
  print(text);
  co_return 0;
}

}  // namespace

Command draft_command() {
  const auto name = std::make_shared<std::string>();
  return {.name = "draft",
          .summary = "Print a profile for what a sandbox used and was refused",
          .detail = "Only what was refused as unlisted gets a rule. Read it before you use it.",
          .parameters = {sandbox_argument(name.get())},
          .action = with_sandbox(print_draft, name, name.get())};
}

}  // namespace paddock::cli
