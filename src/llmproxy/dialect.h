#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/json.h"
#include "http/sse.h"
#include "store/history.h"

namespace paddock::llmproxy {

enum class Operation : std::uint8_t { Other, Generate, CountTokens };

struct ModelRequest {
  store::RequestParts parts;  // slices of the body
  std::string model;
};

// Builds a reply from its stream of events.
class ReplyAssembler {
 public:
  virtual ~ReplyAssembler() = default;

  // True for the event that completes the reply. An error is the provider's, or a broken stream.
  virtual Result<bool> take(const http::SseEvent& event) = 0;
  virtual Result<store::Reply> finish() = 0;
};

// One provider API's wire format. Nothing outside a dialect knows any.
class Dialect {
 public:
  virtual ~Dialect() = default;

  virtual std::string_view name() const = 0;
  // `path` is normalised.
  virtual Operation operation(std::string_view path) const = 0;

  virtual Result<ModelRequest> parse_request(std::string_view body) const = 0;
  virtual Result<store::Reply> parse_reply(std::string_view body) const = 0;
  virtual std::unique_ptr<ReplyAssembler> new_assembler() const = 0;

  // The same text for every spelling in which clients resend one message.
  virtual std::string normalize(std::string_view message) const = 0;
  // A stored message as it goes before new ones; empty if it must be left out.
  virtual std::string for_resending(std::string_view message) const = 0;
  // For people: a list of {role, kind, text, name}, where kind is text, thinking, tool_call,
  // tool_result or other.
  virtual JsonArray transcribe(std::string_view message) const = 0;

  // Paddock's own error in the provider's shape, as a body and as a stream's event.
  virtual std::string error_body(int status, std::string_view message) const = 0;
  virtual std::string error_event(std::string_view message) const = 0;
};

// Null where there is none.
const Dialect* dialect_for_path(std::string_view path);
const Dialect* dialect_named(std::string_view name);

}  // namespace paddock::llmproxy
