#pragma once

#include "llmproxy/dialect.h"

namespace paddock::llmproxy {

Result<store::Reply> parse_anthropic_reply(std::string_view body);
std::unique_ptr<ReplyAssembler> new_anthropic_assembler();

}  // namespace paddock::llmproxy
