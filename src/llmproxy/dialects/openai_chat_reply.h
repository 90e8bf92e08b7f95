#pragma once

#include "llmproxy/dialect.h"

namespace paddock::llmproxy {

Result<store::Reply> parse_chat_reply(Operation operation, std::string_view body);
std::unique_ptr<ReplyAssembler> new_chat_assembler(bool metering_added);

}  // namespace paddock::llmproxy
