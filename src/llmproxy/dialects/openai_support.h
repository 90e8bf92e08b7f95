#pragma once

#include "llmproxy/dialects/dialect_support.h"

// What OpenAI's two APIs share.

namespace paddock::llmproxy::openai {

inline constexpr size_t max_payload_bytes = 512 * mib;

// All but the output cap and the references to stored input. `list` holds the messages.
Result<ModelRequest> read_request(std::string_view body, const Fields& fields,
                                  std::string_view list);

// Adds a request's own messages to the stored ones, without the opening instructions that a client
// with no state sends every time.
void add_new_messages(const Dialect& dialect, Strings& messages, const Strings& added);

// `in` and `out` are what the API calls its two sides, such as "prompt" and "completion".
store::Usage read_usage(std::string_view usage, std::string_view in, std::string_view out);
bool reports_usage(std::string_view usage);

// A message's content as a list of parts, whichever way it is spelt.
JsonArray essential_content(const Json& content);
// Clients parse a call's arguments and write them out again.
Json essential_arguments(const Json& arguments);
void transcribe_content(JsonArray& parts, std::string_view role, const Json& content);

JsonObject error_object(int status, std::string_view code, std::string_view message);

}  // namespace paddock::llmproxy::openai
