#pragma once

#include "secrets/judge.h"

namespace paddock::secrets {

// The secrets in a text of one of policy::secret_formats. No error quotes the text.
Result<std::vector<Suspect>> find_suspects(const Catalogue& catalogue, std::string_view format,
                                           std::string_view text);

}  // namespace paddock::secrets
