#pragma once

#include "llmproxy/dialect.h"

namespace paddock::llmproxy {

Result<store::Reply> parse_responses_reply(std::string_view body);
std::unique_ptr<ReplyAssembler> new_responses_assembler();

}  // namespace paddock::llmproxy
