#include "api/views.h"

#include "base/log.h"
#include "llmproxy/dialect.h"

namespace paddock::api {
namespace {

Json or_null(store::MaybeNumber number) {
  return number ? Json(*number) : Json();
}

// Text that this parser cannot read is still shown, as a string.
Json embedded(const std::string& text) {
  auto value = parse_json(text);
  return value ? std::move(*value) : Json(printable(text));
}

}  // namespace

JsonObject view(const store::SandboxRecord& record) {
  const char* idle_state = record.started_at ? "stopped" : "created";
  return {{"name", record.name},
          {"id", record.id},
          {"state", record.running ? "running" : idle_state},
          {"exit_code", or_null(record.exit_code)},
          {"project", record.project},
          {"mode", flag_of(record.settings, "copy") ? "copy" : "direct"},
          {"published", record.running ? array_of(record.jail, "published") : JsonArray()},
          {"command", array_of(record.jail, "command")},
          {"turns", record.turns},
          {"created_at", format_time(record.created_at)},
          {"started_at", record.started_at ? Json(format_time(*record.started_at)) : Json()}};
}

JsonObject view(const store::Event& event) {
  JsonObject json{{"id", event.seq}, {"time", format_time(event.time)}, {"kind", event.kind}};
  if (const JsonObject* payload = event.payload.if_object()) {
    json.insert(payload->begin(), payload->end());
  }
  return json;
}

JsonObject view(const store::Turn& turn) {
  JsonArray messages;
  for (const std::string& message : turn.new_messages) messages.push_back(embedded(message));
  JsonArray transcript;
  if (const llmproxy::Dialect* dialect = llmproxy::dialect_named(turn.facts.dialect)) {
    const auto add = [&](const std::string& message) {
      for (Json& part : dialect->transcribe(message)) transcript.push_back(std::move(part));
    };
    for (const std::string& message : turn.new_messages) add(message);
    for (const std::string& message : turn.reply.messages) add(message);
  }
  const store::Usage& usage = turn.reply.usage;
  const std::string& conversation = turn.facts.conversation;
  return {{"id", turn.number},
          {"turn", turn.number},
          {"parent", or_null(turn.parent)},
          {"conversation", conversation.empty() ? Json() : Json(conversation)},
          {"dialect", turn.facts.dialect},
          {"host", turn.facts.host},
          {"model", turn.facts.model},
          {"started_at", format_time(turn.facts.started_at)},
          {"ended_at", format_time(turn.ended_at)},
          {"stop_reason", turn.reply.stop_reason},
          {"usage",
           {{"input_tokens", usage.input},
            {"output_tokens", usage.output},
            {"cache_read_tokens", usage.cache_read},
            {"cache_write_tokens", usage.cache_write}}},
          {"messages", std::move(messages)},
          {"reply", embedded(turn.reply.messages.back())},
          {"details", embedded(turn.reply.details)},
          {"transcript", std::move(transcript)}};
}

}  // namespace paddock::api
