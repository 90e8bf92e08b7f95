#pragma once

#include "llmproxy/calls.h"
#include "llmproxy/dialects/dialect_support.h"

// Each dialect's format of tool calls, and what the formats share.

namespace paddock::llmproxy {

const CallFormat& anthropic_calls();
const CallFormat& chat_calls();
const CallFormat& responses_calls();
const CallFormat& gemini_calls();

// A string's content, or any other value's own text. Empty where it is absent.
Result<std::string> content_of(std::string_view value);
bool same_arguments(const std::string& one, const std::string& other);
void replace_data(http::SseEvent& event, const RawObject& data);

}  // namespace paddock::llmproxy
