#include "cli/client.h"
#include "cli/commands.h"
#include "cli/latest.h"
#include "cli/output.h"
#include "cli/profiles.h"

namespace paddock::cli {
namespace {

struct CredentialOptions {
  std::string name;
  Strings credentials;
};

Outcome rotate_secrets(Client& client, const CredentialOptions& options) {
  CO_ASSIGN(const auto sandbox, co_await client.call(routes::get_sandbox(options.name)));
  CO_ASSIGN(const StringMap secrets, gather_secrets(sandbox.profile, false));
  const contract::Rotation request{{secrets}, options.credentials};
  CO_ASSIGN(const auto reply,
            co_await client.call(routes::rotate_credentials(options.name, request)));
  for (const std::string& notice : reply.notices) say(notice);
  co_return 0;
}

Outcome revoke_secrets(Client& client, const CredentialOptions& options) {
  const contract::Revocation request{options.credentials};
  CO_TRY(co_await client.call(routes::revoke_credentials(options.name, request)));
  co_return 0;
}

}  // namespace

Command rotate_command() {
  const auto options = std::make_shared<CredentialOptions>();
  return {
      .name = "rotate",
      .summary = "Read a running sandbox's secrets again from their sources",
      .parameters = {sandbox_argument(&options->name),
                     Parameter{"credentials", &options->credentials,
                               "The credentials (default: all)"}},
      .action = with_sandbox(rotate_secrets, options, &options->name, {.prefer = Prefer::Running})};
}

Command revoke_command() {
  const auto options = std::make_shared<CredentialOptions>();
  return {.name = "revoke",
          .summary = "Stop sending a credential for a sandbox, until it is rotated",
          .parameters = {sandbox_argument(&options->name),
                         Parameter{"credentials", &options->credentials, "The credentials"}},
          .action = with_sandbox(
              revoke_secrets, options, &options->name,
              {.prefer = Prefer::Running,
               .operands = &options->credentials,
               .is_operand = [options](const std::string&) { return options->credentials.empty(); },
               .required = "CREDENTIAL"})};
}

}  // namespace paddock::cli
