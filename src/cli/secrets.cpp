#include "cli/commands.h"
#include "cli/output.h"
#include "cli/profiles.h"

namespace paddock::cli {
namespace {

Outcome post_and_tell(Client& client, std::string target, Json request) {
  CO_ASSIGN(const Json reply, co_await client.post(target, request));
  for (const std::string& notice : strings_of(reply, "notices")) say(notice);
  co_return 0;
}

}  // namespace

Outcome rotate_command(Client& client, const Options& options) {
  CO_ASSIGN(const Json sandbox, co_await client.get(sandbox_path(options.name)));
  CO_ASSIGN(const auto layers, policy::layers_from_json(array_of(sandbox, "profile")));
  CO_ASSIGN(const StringMap secrets, gather_secrets(layers, false));
  const Json request =
      JsonObject{{"credentials", to_json(options.credentials)}, {"secrets", to_json(secrets)}};
  co_return co_await post_and_tell(client, sandbox_path(options.name, "/rotate"), request);
}

Outcome revoke_command(Client& client, const Options& options) {
  return post_and_tell(client, sandbox_path(options.name, "/revoke"),
                       JsonObject{{"credentials", to_json(options.credentials)}});
}

}  // namespace paddock::cli
