// Model requests and replies in the four dialects, and MCP's messages. A first digit picks the
// dialect.

#include <arpa/inet.h>
#include <zlib.h>

#include <array>

#include "fuzz/support.h"
#include "fuzz/targets.h"
#include "http/aws_events.h"
#include "llmproxy/bedrock/framing.h"
#include "llmproxy/calls.h"
#include "llmproxy/compaction.h"
#include "llmproxy/gated_body.h"
#include "mcp/messages.h"
#include "mcp/replies.h"
#include "mcp/scanner.h"
#include "support/fake_gate.h"

namespace paddock::fuzz {
namespace {

constexpr std::array<std::string_view, 4> paths{"/v1/messages", "/v1/chat/completions",
                                                "/v1/responses", "/v1/models/m:generateContent"};

std::string_view take_path(std::string_view& input) {
  const size_t choice = input.empty() ? 0 : static_cast<unsigned char>(input[0]) % paths.size();
  input.remove_prefix(input.empty() ? 0 : 1);
  return paths[choice];
}

bool model_request(std::string_view input) {
  const std::string_view path = take_path(input);
  const llmproxy::Dialect& dialect = *llmproxy::dialect_for_path(path);
  const auto request = dialect.parse_request(path, input);
  if (!request) return false;
  require(request->parts.joined() == input, "the stored parts give the body back");
  const Strings messages(request->parts.messages.begin(), request->parts.messages.end());
  for (const std::string& message : messages) {
    dialect.normalize(message);
    dialect.transcribe(message);
  }
  dialect.for_metering(input);
  ignore(dialect.with_earlier(input, messages));
  return true;
}

Strings model_request_seeds() {
  return {
      R"(0{"model":"m","max_tokens":9,"tools":[{"type":"web_search_1"}],"messages":[{"role":"user","content":[{"type":"image","source":{"url":"https://a/"},"cache_control":{}}]}]})",
      R"(1{"model":"m","stream":true,"n":2,"messages":[{"role":"tool","tool_call_id":"c","content":"x"}]})",
      R"(2{"model":"m","previous_response_id":"r","input":[{"type":"function_call_output","call_id":"c","output":"x"}]})",
      R"(3{"generationConfig":{"maxOutputTokens":9},"contents":[{"role":"user","parts":[{"text":"x"},{"fileData":{"fileUri":"https://a/"}}]}]})"};
}

bool compaction(std::string_view input) {
  const auto read = llmproxy::read_compaction(input);
  if (!read) return false;
  require(read->keep >= 0, "what is kept is a count");
  for (const std::string& message : read->messages) {
    const auto parsed = parse_json(message);
    require(parsed && parsed->is_object(), "each message is an object");
  }
  return true;
}

Strings compaction_seeds() {
  return {R"({"messages":[{"role":"user","content":"So far: \"a\""},{}],"keep":2,"parent":7})"};
}

bool model_reply(std::string_view input) {
  const llmproxy::Dialect* dialect = llmproxy::dialect_for_path(take_path(input));
  const llmproxy::WireReply reply{dialect, !input.starts_with('{'), std::string(input)};
  ignore(reply.messages());
  const auto calls = reply.calls();
  if (!calls || calls->empty()) return false;
  const auto rest = reply.without(llmproxy::Notices(calls->size(), "denied"));
  if (!rest) return false;
  const auto left = rest->calls();
  require(left && left->empty(), "a denied call is gone from the reply");
  return true;
}

std::string stream_of(char dialect, const Strings& events) {
  std::string stream(1, dialect);
  for (const std::string& event : events) {
    const auto parsed = parse_json(event);
    const std::string type = parsed ? text_of(*parsed, "type") : "";
    stream += fmt::format("{}data: {}\n\n", type.empty() ? "" : "event: " + type + "\n", event);
  }
  return stream;
}

Strings model_reply_seeds() {
  const std::string item =
      R"({"type":"function_call","id":"f","call_id":"c","name":"Bash","arguments":"{}"})";
  const std::string response =
      R"({"id":"r","object":"response","status":"completed","output":[)" + item + "]}";
  const std::string candidates =
      R"({"candidates":[{"content":{"role":"model","parts":[{"functionCall":{"name":"Bash","args":{}}}]},"finishReason":"STOP"}]})";
  return {
      R"(0{"type":"message","role":"assistant","content":[{"type":"tool_use","id":"c","name":"Bash","input":{}}],"stop_reason":"tool_use"})",
      R"(1{"choices":[{"index":0,"finish_reason":"tool_calls","message":{"role":"assistant","tool_calls":[{"id":"c","type":"function","function":{"name":"Bash","arguments":"{}"}}]}}]})",
      "2" + response,
      "3" + candidates,
      stream_of(
          '0',
          {R"({"type":"message_start","message":{"role":"assistant","content":[],"usage":{"input_tokens":1}}})",
           R"({"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"c","name":"Bash","input":{}}})",
           R"({"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"{}"}})",
           R"({"type":"content_block_stop","index":0})",
           R"({"type":"message_delta","delta":{"stop_reason":"tool_use"}})",
           R"({"type":"message_stop"})"}),
      stream_of(
          '1',
          {R"({"choices":[{"index":0,"delta":{"role":"assistant","tool_calls":[{"index":0,"id":"c","type":"function","function":{"name":"Bash","arguments":"{}"}}]}}]})",
           R"({"choices":[{"index":0,"delta":{},"finish_reason":"tool_calls"}]})", "[DONE]"}),
      stream_of('2',
                {R"({"type":"response.output_item.added","output_index":0,"item":)" + item + "}",
                 R"({"type":"response.output_item.done","output_index":0,"item":)" + item + "}",
                 R"({"type":"response.completed","response":)" + response + "}"}),
      stream_of('3', {candidates})};
}

Task<> drain(http::Body& body, std::string& got) {
  for (;;) {
    const auto piece = co_await body.read();
    if (!piece || piece->empty()) co_return;
    got += *piece;
  }
}

// A provider's stream on its way to the client, with every call denied.
bool gated_stream(std::string_view input) {
  const llmproxy::Dialect* dialect = llmproxy::dialect_for_path(take_path(input));
  return in_a_folder([&](const std::string& folder) {
    Loop loop;
    Workers workers(loop, 1);
    store::Store store(loop, empty_database(folder));
    const config::DaemonConfig config;
    const policy::Profile profile;
    llmproxy::Ledger ledger(loop, store, config);
    FakeGate gate;
    gate.denied = "";
    NoFiles files;
    llmproxy::Context context{loop, workers, ledger, profile, {store, "a"}, {"a"}, gate, files};
    const auto handover = std::make_shared<llmproxy::Handover>(
        llmproxy::Handover{context, *dialect, std::make_shared<Cancellation>()});
    const auto body = llmproxy::gated_stream(std::make_unique<CutBody>(input, true), handover);
    llmproxy::WireReply got{dialect, true, ""};
    loop.run(drain(*body, got.bytes));
    const auto calls = got.calls();
    require(!calls || calls->empty(), "no denied call reaches the client");
    return !gate.heard.empty();
  });
}

Strings gated_stream_seeds() {
  Strings seeds = model_reply_seeds();
  std::erase_if(seeds, [](const std::string& seed) { return seed[1] == '{'; });
  return seeds;
}

std::string read_through(std::unique_ptr<http::Body> body) {
  std::string got;
  Loop().run(drain(*body, got));
  return got;
}

std::string events_of_frames(std::string_view frames, bool cut) {
  return read_through(llmproxy::bedrock::unframed(std::make_unique<CutBody>(frames, cut)));
}

bool bedrock_frames(std::string_view frames) {
  const std::string events = events_of_frames(frames, false);
  require(events == events_of_frames(frames, true), "cuts change no event");
  http::AwsEventSplitter client;
  client.feed(read_through(llmproxy::bedrock::framed(std::make_unique<CutBody>(events, true))));
  while (!client.is_between_frames()) {
    const auto next = client.next();
    require(next && *next, "the client gets whole and sound frames");
  }
  return !events.empty();
}

// No fuzzer guesses a checksum, so the input is also tried as a frame's headers and payload: its
// first byte is the headers' length.
bool bedrock_stream(std::string_view input) {
  if (bedrock_frames(input) || input.empty()) return !input.empty();
  const auto number = [](size_t value) {
    const std::uint32_t ordered = htonl(static_cast<std::uint32_t>(value));
    return std::string(reinterpret_cast<const char*>(&ordered), sizeof ordered);
  };
  const auto with_checksum = [&](const std::string& bytes) {
    return bytes + number(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
  };
  const std::string lengths =
      number(input.size() + 15) + number(static_cast<unsigned char>(input[0]));
  return bedrock_frames(with_checksum(with_checksum(lengths).append(input.substr(1))));
}

Strings bedrock_stream_seeds() {
  const std::vector<http::AwsEvent> events{
      {{{":message-type", "event"}, {":event-type", "chunk"}}, R"({"bytes":"eyJ0eXBlIjoiYSJ9"})"},
      {{{":message-type", "exception"}, {":exception-type", "aException"}}, R"({"message":"a"})"},
      {{{":message-type", "error"}, {":error-code", "a"}}, ""}};
  Strings seeds;
  for (const http::AwsEvent& event : events) {
    const std::string frame = http::frame_aws_event(event);
    seeds.push_back(frame + frame);
    seeds.push_back(frame[7] + frame.substr(12, frame.size() - 16));
  }
  return seeds;
}

bool saw_call(std::string_view input, bool cut) {
  mcp::Scanner scanner;
  for (const std::string_view piece : pieces_of(input, cut)) scanner.feed(piece);
  return scanner.saw_call();
}

bool mcp_message(std::string_view input) {
  const bool seen = saw_call(input, false);
  require(seen == saw_call(input, true), "cuts do not hide a call");
  const auto message = mcp::read_message(input, {});
  if (!message) return false;
  require(seen || message->method != "tools/call", "the scanner sees every call");
  mcp::canonical_id(message->id);
  return true;
}

Strings mcp_message_seeds() {
  return {
      R"({"jsonrpc":"2.0","id":1,"method":"tools\/c\u0061ll","params":{"name":"t","arguments":{"a":[1]},"_meta":{"progressToken":"p"}}})"};
}

// A server's message, of which only some levels are read.
bool mcp_reply(std::string_view input) {
  policy::ToolRule rule;
  rule.name = "rm";
  rule.action = "deny";
  mcp::gist_of(input);
  const auto shorter = mcp::without_denied_tools(input, {rule}, "server");
  if (!shorter || !parse_json(input)) return false;
  require(static_cast<bool>(parse_json(*shorter)), "JSON stays JSON");
  require(contains(*shorter, "["), "JSON keeps its list, and is not replaced by an error");
  require(!mcp::without_denied_tools(*shorter, {rule}, "server"), "no denied tool is left");
  return true;
}

Strings mcp_reply_seeds() {
  return {
      R"({"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"a"}],"tools":[{"name":"ls"},{"name":"r\u006d"}]}})"};
}

}  // namespace

std::vector<Target> model_targets() {
  return {{"model-request", model_request, model_request_seeds},
          {"compaction", compaction, compaction_seeds},
          {"model-reply", model_reply, model_reply_seeds},
          {"gated-stream", gated_stream, gated_stream_seeds},
          {"bedrock-stream", bedrock_stream, bedrock_stream_seeds},
          {"mcp", mcp_message, mcp_message_seeds},
          {"mcp-reply", mcp_reply, mcp_reply_seeds}};
}

}  // namespace paddock::fuzz
