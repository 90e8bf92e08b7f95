#pragma once

#include <string>
#include <string_view>

#include "http/message.h"
#include "policy/tools.h"

// The JSON-RPC messages that the gate reads and writes. An `id` or a token is always JSON text.

namespace paddock::mcp {

inline constexpr size_t max_message = 16 * mib;
// A longer message is read on a worker.
inline constexpr size_t max_read_in_place = 64 * kib;
inline constexpr int invalid_request = -32600;
inline constexpr int internal_error = -32603;
inline constexpr int header_mismatch = -32020;

struct Message {
  std::string method;
  std::string id;  // of notifications/cancelled: the request's that it names
  // Of a tools/call:
  std::string tool;
  std::string arguments;
  std::string progress_token;
  std::string request_state;
  bool answers_questions = false;  // it repeats a call that ended with input_required
  bool wants_result_type = false;
};

// Fails unless it is one message that every server must read the same way.
Result<Message> read_message(std::string_view text, const std::vector<policy::ToolRule>& rules);
// Whether the headers that repeat a part of the message agree with it.
Status check_headers(const http::Headers& headers, const Message& message);

// One spelling for equal ids.
std::string canonical_id(std::string_view id);

std::string error_message(std::string_view id, int code, std::string_view why);
std::string refusal_message(const Message& call, std::string_view why);
std::string progress_message(std::string_view token, std::int64_t step);

http::Response error_reply(int status, std::string_view id, int code, std::string_view why);
http::Response stream_reply(std::unique_ptr<http::Body> events);
std::string as_event(std::string_view message);
bool is_event_stream(const http::Response& response);
bool accepts_events(const http::Request& request);

}  // namespace paddock::mcp
