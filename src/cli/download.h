#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "http/message.h"

namespace paddock::cli {

Task<Status> pour(http::Body& body, int file);

// The file appears whole or not at all. With no `mode` it keeps that of the file that it replaces.
Task<Status> save(http::Body& body, std::string path, std::optional<mode_t> mode);

}  // namespace paddock::cli
