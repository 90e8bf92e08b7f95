#pragma once

#include "egress/sources.h"
#include "http/client.h"

// A GitHub App trades a signature by its private key for the token of one installation.

namespace paddock::egress {

Status check_app_key(std::string_view pem);
// Makes `call`, which goes to the credential's `token_url`, a request for a token.
Status ask_as_app(http::Call& call, const policy::Credential& rules, const Material& material);
// What the user can do about a reply with that status.
std::string_view advice_for_app(int status);

}  // namespace paddock::egress
