#include "policy/draft.h"

#include "cli/commands.h"
#include "cli/output.h"
#include "policy/loader.h"

namespace paddock::cli {

Outcome draft_command(Client& client, const Options& options) {
  CO_ASSIGN(const Json sandbox, co_await client.get(sandbox_path(options.name)));
  CO_ASSIGN(const auto layers, policy::layers_from_json(array_of(sandbox, "profile")));
  CO_ASSIGN(policy::Profile profile, policy::combine(layers));
  policy::Draft draft(layers, std::move(profile));
  for (std::int64_t after = 0;;) {
    const std::string target = sandbox_path(options.name, fmt::format("/events?after={}", after));
    CO_ASSIGN(const Json page, co_await client.get(target));
    if (array_of(page, "events").empty()) break;
    for (const Json& event : array_of(page, "events")) draft.add(event);
    after = number_of(array_of(page, "events").back(), "id");
  }
  CO_ASSIGN(const std::string text, draft.text());
  print(text);
  co_return 0;
}

}  // namespace paddock::cli
