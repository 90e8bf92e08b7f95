#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "base/units.h"
#include "http/sse.h"
#include "store/history.h"

namespace paddock::llmproxy {

inline constexpr size_t max_messages = 100000;

// What a POST to some path does.
enum class Operation : std::uint8_t {
  Other,        // not this dialect's
  Generate,     // a turn
  Compact,      // a turn whose reply stands for the whole conversation from then on
  CountTokens,  // free, and sees the stored messages
  Meter,        // costs tokens and is no turn, as embeddings are
  Free,
};

struct ModelRequest {
  // Slices of the body. Where the API takes one bare value for a list, that value is the message.
  store::RequestParts parts;
  std::string model;
  Strings other_models;  // that the provider may also run: fallbacks, advisors
  std::string tier;      // of service, as policy::tier_named() gives it
  // Of all its choices together, reasoning included.
  std::optional<std::int64_t> max_output;
  // What the provider itself would run or fetch, by its type's name; "url_input" for content that
  // is given as a web address. Tools that the client runs are not among them.
  Strings hosted_tools;
  bool offers_tools = false;
  std::string previous_response;    // the id of a reply that it continues
  bool continues_thread = false;    // and that reply's request has settings that hold for it too
  bool reads_stored_input = false;  // the provider adds input that it keeps, of unknown size
  bool in_background = false;       // the provider carries on without the client
};

// What an event means for its stream.
enum class Progress : std::uint8_t {
  Open,
  // Clients take the reply as whole from here on, but more may follow. The end of the stream now
  // completes it.
  Ending,
  Unasked,  // as Ending, and it is only there because of for_metering(), so the client is not sent
            // it
  Complete,
};

// Builds a reply from its stream of events.
class ReplyAssembler {
 public:
  virtual ~ReplyAssembler() = default;

  // Fault::Invalid: the event cannot be read. Any other error is one that the provider reports.
  virtual Result<Progress> take(const http::SseEvent& event) = 0;
  virtual Result<store::Reply> finish() = 0;

  // For a stream that breaks off: the usage reported so far, and the bytes of text, thinking and
  // tool arguments that it has carried.
  virtual store::Usage usage_so_far() const = 0;
  virtual size_t output_bytes() const = 0;
};

class CallFormat;

// One provider API's wire format. Nothing outside dialects/ knows any.
class Dialect {
 public:
  virtual ~Dialect() = default;

  virtual std::string_view name() const = 0;
  // `path` is decoded, and has no query. It may have any prefix, as behind a gateway.
  virtual Operation operation(std::string_view path) const = 0;

  // The most that the API's own provider takes.
  virtual size_t max_request_bytes() const = 0;

  // Refuses a body that the provider could read in another way, such as one with a key twice.
  virtual Result<ModelRequest> parse_request(std::string_view path,
                                             std::string_view body) const = 0;
  // The body changed so that its reply reports usage; nothing if it does already.
  virtual std::optional<std::string> for_metering(std::string_view /*body*/) const { return {}; }
  // The body without what its client has kept of a reply that was cut; nothing if there is none.
  virtual std::optional<std::string> without_remnants(std::string_view /*body*/,
                                                      const ModelRequest& /*request*/) const {
    return {};
  }
  // The body with the stored messages before its own, and without a reference to an earlier reply.
  // For the same stored messages the result begins with the same bytes, and old cache markers are
  // gone from it.
  virtual Result<std::string> with_earlier(std::string_view body, const Strings& earlier) const = 0;
  // The body with the settings that it takes over from the request whose thread it continues.
  virtual Result<std::string> with_settings_of(std::string_view body,
                                               std::string_view /*earlier*/) const {
    return std::string(body);
  }
  // The body without what the provider would reject because a call in it was refused; nothing if
  // there is no such thing.
  virtual std::optional<std::string> mended(std::string_view /*body*/) const { return {}; }

  // For Operation::Meter, only the usage counts.
  virtual Result<store::Reply> parse_reply(Operation operation, std::string_view body) const = 0;
  // `metering_added`: for_metering() changed the request.
  virtual std::unique_ptr<ReplyAssembler> new_assembler(bool metering_added) const = 0;

  virtual const CallFormat& calls() const = 0;

  // The same text for every spelling in which clients resend one message.
  virtual std::string normalize(std::string_view message) const = 0;
  // For people: a list of {role, kind, text, name, id}. The role is user, assistant, system or
  // tool; kind is text, thinking, tool_call, tool_result or other. A call has its tool's name and
  // its arguments as text, and shares its id with its result. A call that the provider runs itself
  // has "hosted": true.
  virtual JsonArray transcribe(std::string_view message) const = 0;

  // Paddock's own error in the provider's shape, as a body and as a stream's event. `code` is a
  // word for programs.
  virtual std::string error_body(int status, std::string_view code,
                                 std::string_view message) const = 0;
  std::string error_event(std::string_view message) const {
    return as_event(error_body(500, "server_error", message));
  }
  // An error's body, which is one line, for a client whose stream has begun.
  virtual std::string as_event(std::string_view error) const = 0;
};

// Null where there is none.
const Dialect* dialect_for_path(std::string_view path);
const Dialect* dialect_named(std::string_view name);

}  // namespace paddock::llmproxy
