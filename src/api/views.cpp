#include "api/views.h"

#include "base/log.h"
#include "base/or_null.h"
#include "llmproxy/dialect.h"

namespace paddock::api {
namespace {

double dollars(std::int64_t cost) {
  return static_cast<double>(cost) / store::nanos_per_dollar;
}

JsonObject view(const store::Usage& usage) {
  return {{"input_tokens", usage.input},
          {"output_tokens", usage.output},
          {"cache_read_tokens", usage.cache_read},
          {"cache_write_tokens", usage.cache_write},
          {"reasoning_tokens", usage.reasoning}};
}

// Text that this parser cannot read is still shown, as a string.
Json embedded(const std::string& text) {
  auto value = parse_json(text);
  return value ? std::move(*value) : Json(printable(text));
}

JsonArray embedded(const Strings& messages) {
  JsonArray values;
  for (const std::string& message : messages) values.push_back(embedded(message));
  return values;
}

JsonArray transcript_of(const store::Turn& turn, const Strings& messages) {
  JsonArray parts;
  const llmproxy::Dialect* dialect = llmproxy::dialect_named(turn.facts.dialect);
  if (dialect == nullptr) return parts;
  for (const std::string& message : messages) {
    for (Json& part : dialect->transcribe(message)) parts.push_back(std::move(part));
  }
  return parts;
}

}  // namespace

JsonObject view(const store::SandboxRecord& record) {
  const char* idle_state = record.started_at ? "stopped" : "created";
  return {{"name", record.name},
          {"id", record.id},
          {"state", record.running ? "running" : idle_state},
          {"frozen", or_null(record.running ? record.jail.frozen : "")},
          {"exit_code", or_null(record.exit_code)},
          {"project", record.project},
          {"mode", record.settings.copy ? "copy" : "direct"},
          {"filled", record.settings.filled},
          {"woken", record.running && record.jail.woken},
          {"asleep", !record.running && record.jail.asleep},
          {"published", record.running ? to_json(record.jail.published) : JsonArray()},
          {"command", to_json(record.jail.arguments)},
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
  JsonArray transcript = transcript_of(turn, turn.new_messages);
  for (Json& part : transcript_of(turn, turn.reply.messages)) transcript.push_back(std::move(part));
  Json delivered;
  if (!turn.delivered.empty()) {
    delivered = JsonObject{{"replies", embedded(turn.delivered)},
                           {"transcript", transcript_of(turn, turn.delivered)}};
  }
  return {{"id", turn.number},
          {"turn", turn.number},
          {"parent", or_null(turn.parent)},
          {"thread", turn.thread},
          {"agent", or_null(turn.facts.agent)},
          {"conversation", or_null(turn.facts.conversation)},
          {"dialect", turn.facts.dialect},
          {"host", turn.facts.host},
          {"model", turn.facts.model},
          {"started_at", format_time(turn.facts.started_at)},
          {"ended_at", format_time(turn.ended_at)},
          {"stop_reason", turn.reply.stop_reason},
          {"usage", view(turn.reply.usage)},
          {"reasoning_tokens", turn.reply.usage.reasoning},
          {"cost_usd", turn.cost ? Json(dollars(*turn.cost)) : Json()},
          {"priced", turn.priced},
          {"estimated", turn.estimated},
          {"messages", embedded(turn.new_messages)},
          {"reply", embedded(turn.reply.messages.back())},
          {"replies", embedded(turn.reply.messages)},
          {"details", embedded(turn.reply.details)},
          {"transcript", std::move(transcript)},
          {"delivered", std::move(delivered)}};
}

JsonObject view(const store::Thread& thread) {
  return {{"id", thread.number},
          {"thread", thread.number},
          {"kind", thread.kind},
          {"agent", or_null(thread.agent)},
          {"conversation", or_null(thread.conversation)},
          {"model", thread.model},
          {"first_turn", thread.first_turn},
          {"last_turn", thread.last_turn},
          {"turns", thread.turns},
          {"tokens", thread.tokens},
          {"cost_usd", dollars(thread.cost)}};
}

JsonObject view(const store::Match& match) {
  return {{"id", match.id},         {"sandbox", match.sandbox},        {"turn", match.turn},
          {"thread", match.thread}, {"time", format_time(match.time)}, {"snippet", match.snippet}};
}

JsonObject view(const store::UsageRow& row, std::string_view by) {
  const bool of_sandbox = by == "sandbox";
  JsonObject json{{"id", row.key}, {"name", of_sandbox ? or_null(row.name) : Json(row.key)}};
  if (of_sandbox) json["removed"] = row.name.empty();
  json["turns"] = row.turns;
  json["tokens"] = row.usage.tokens();
  const JsonObject usage = view(row.usage);
  json.insert(usage.begin(), usage.end());
  json["cost_usd"] = dollars(row.cost);
  json["priced"] = row.priced;
  json["estimated"] = row.estimated;
  return json;
}

}  // namespace paddock::api
