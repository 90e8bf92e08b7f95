#pragma once

#include "cli/client.h"

// How the dashboard changes files: a dry run names its plan, and only that plan is carried out.

namespace paddock::cli {

// Where the page asks for an apply. The daemon has no such route, since it is the client's work.
inline constexpr std::string_view page_apply_path = "/v1/dashboard/apply";

// Refuses an undo that is forced, or is neither a dry run nor bound to one.
Status check_page_undo(std::string_view body);

// Takes `sandbox`, and `plan` unless it is a dry run. The folder is always the sandbox's project.
// `peer` is the browser's end of the connection, as IP:PORT.
Task<Result<http::Response>> apply_for_page(Client& client, std::string peer, std::string body);

}  // namespace paddock::cli
