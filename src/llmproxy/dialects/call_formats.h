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
// Whether a block or a part of a message is the text that took a refused call's place.
bool is_notice(std::string_view block);
// Whether a block of Anthropic's has a signature that covers all that came before it.
bool is_signed_block(std::string_view type);
// Whether an item of a Responses reply is a call that the provider has run by itself.
bool is_providers_call(std::string_view item);
void replace_data(http::SseEvent& event, const RawObject& data);

}  // namespace paddock::llmproxy
