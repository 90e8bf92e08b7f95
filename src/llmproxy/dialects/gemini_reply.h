#pragma once

#include "llmproxy/dialect.h"

namespace paddock::llmproxy {

Result<store::Reply> parse_gemini_reply(Operation operation, std::string_view body);
std::unique_ptr<ReplyAssembler> new_gemini_assembler();

}  // namespace paddock::llmproxy
