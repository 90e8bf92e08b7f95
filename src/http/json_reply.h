#pragma once

#include "base/json.h"
#include "http/message.h"

namespace paddock::http {

inline Response json_reply(int status, const Json& body) {
  return make_response(status, "application/json", to_text(body) + "\n");
}

}  // namespace paddock::http
