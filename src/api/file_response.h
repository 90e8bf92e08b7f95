#pragma once

#include "http/message.h"

namespace paddock::api {

// The whole of a regular file, as application/octet-stream.
http::Response file_response(Workers& workers, Fd file);

}  // namespace paddock::api
