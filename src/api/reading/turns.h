#pragma once

#include "api/endpoints.h"

namespace paddock::api {

// Serves routes::read_conversation.
RawReply read_conversation(Call& call, const contract::ReadingQuery& request);

}  // namespace paddock::api
