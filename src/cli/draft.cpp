#include "policy/draft.h"

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/timeline.h"
#include "policy/loader.h"

namespace paddock::cli {

Outcome draft_command(Client& client, const Options& options) {
  CO_ASSIGN(const Json sandbox, co_await client.get(sandbox_path(options.name)));
  CO_ASSIGN(const auto layers, policy::layers_from_json(array_of(sandbox, "profile")));
  CO_ASSIGN(policy::Profile profile, policy::combine(layers));
  policy::Draft draft(layers, std::move(profile));
  const PageReader learn = [&](const JsonArray& events) {
    for (const Json& event : events) draft.add(event);
  };
  CO_TRY(co_await read_timeline(client, options.name, 0, learn));
  CO_ASSIGN(const std::string text, draft.text());
  print(text);
  co_return 0;
}

}  // namespace paddock::cli
