#include "cli/client.h"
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

struct CredentialOptions {
  std::string name;
  Strings credentials;
};

Outcome rotate_secrets(Client& client, const CredentialOptions& options) {
  CO_ASSIGN(const Json sandbox, co_await client.get(sandbox_path(options.name)));
  CO_ASSIGN(const auto layers, profiles::layers_from_json(array_of(sandbox, "profile")));
  CO_ASSIGN(const StringMap secrets, gather_secrets(layers, false));
  const Json request =
      JsonObject{{"credentials", to_json(options.credentials)}, {"secrets", to_json(secrets)}};
  co_return co_await post_and_tell(client, sandbox_path(options.name, "/rotate"), request);
}

Outcome revoke_secrets(Client& client, const CredentialOptions& options) {
  return post_and_tell(client, sandbox_path(options.name, "/revoke"),
                       JsonObject{{"credentials", to_json(options.credentials)}});
}

}  // namespace

Command rotate_command() {
  const auto options = std::make_shared<CredentialOptions>();
  return {.name = "rotate",
          .summary = "Read a running sandbox's secrets again from their sources",
          .parameters = {sandbox_argument(&options->name),
                         Parameter{"credentials", &options->credentials,
                                   "The credentials (default: all)"}},
          .action = with_daemon(rotate_secrets, options)};
}

Command revoke_command() {
  const auto options = std::make_shared<CredentialOptions>();
  return {
      .name = "revoke",
      .summary = "Stop sending a credential for a sandbox, until it is rotated",
      .parameters = {sandbox_argument(&options->name),
                     Parameter{"credentials", &options->credentials, "The credentials"}.required()},
      .action = with_daemon(revoke_secrets, options)};
}

}  // namespace paddock::cli
