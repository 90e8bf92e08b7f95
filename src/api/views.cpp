#include "api/views.h"

#include "base/log.h"
#include "llmproxy/dialect.h"
#include "profiles/loader.h"

namespace paddock::api {
namespace {

using contract::unless_empty;

contract::Tokens tokens_of(const store::Usage& usage) {
  return {.input_tokens = usage.input,
          .output_tokens = usage.output,
          .cache_read_tokens = usage.cache_read,
          .cache_write_tokens = usage.cache_write,
          .reasoning_tokens = usage.reasoning};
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

}  // namespace

std::vector<contract::Part> transcript_of(const store::Turn& turn, const Strings& messages) {
  std::vector<contract::Part> parts;
  const llmproxy::Dialect* dialect = llmproxy::dialect_named(turn.facts.dialect);
  if (dialect == nullptr) return parts;
  for (const std::string& message : messages) {
    for (const Json& part : dialect->transcribe(message))
      parts.push_back(*contract::decode<contract::Part>(part));
  }
  return parts;
}

double dollars(double nanos) {
  return nanos / store::nanos_per_dollar;
}

contract::Sandbox view(const store::SandboxRecord& record) {
  const store::Terms& terms = record.settings.terms;
  const char* idle_state = record.started_at ? "stopped" : "created";
  return {.name = record.name,
          .id = record.id,
          .state = record.running ? "running" : idle_state,
          .frozen = unless_empty(record.running ? record.jail.frozen : ""),
          .exit_code = record.exit_code,
          .project = record.project == no_project ? "" : record.project,
          .mode = record.settings.copy ? "copy" : "direct",
          .filled = record.settings.filled,
          .woken = record.running && record.jail.woken,
          .asleep = !record.running && record.jail.asleep,
          .published = record.running ? record.jail.published : Strings(),
          .command = record.jail.arguments,
          .turns = record.turns,
          .created_at = format_time(record.created_at),
          .started_at = unless_empty(record.started_at ? format_time(*record.started_at) : ""),
          .serves = unless_empty(record.companion() != nullptr ? record.companion()->agent : ""),
          .labels = terms.labels,
          .profile_name = unless_empty(terms.asked_profile.empty() ? record.settings.profile_name
                                                                   : terms.asked_profile),
          .deadline = unless_empty(record.deadline ? format_time(*record.deadline) : ""),
          .on_deadline = terms.deadline_removes ? "remove" : "stop"};
}

contract::Event view(const store::Event& event) {
  return {.id = event.seq,
          .time = format_time(event.time),
          .kind = event.kind,
          .payload = event.payload.is_object() ? event.payload.get_object() : JsonObject()};
}

contract::Turn view(const store::Turn& turn) {
  contract::Turn shown{.id = turn.number,
                       .turn = turn.number,
                       .parent = turn.parent,
                       .thread = turn.thread,
                       .agent = unless_empty(turn.facts.agent),
                       .conversation = unless_empty(turn.facts.conversation),
                       .dialect = turn.facts.dialect,
                       .host = turn.facts.host,
                       .model = turn.facts.model,
                       .started_at = format_time(turn.facts.started_at),
                       .ended_at = format_time(turn.ended_at),
                       .stop_reason = turn.reply.stop_reason,
                       .usage = tokens_of(turn.reply.usage),
                       .reasoning_tokens = turn.reply.usage.reasoning,
                       .priced = turn.priced,
                       .estimated = turn.estimated,
                       .messages = embedded(turn.new_messages),
                       .reply = embedded(turn.reply.messages.back()),
                       .replies = embedded(turn.reply.messages),
                       .details = embedded(turn.reply.details)};
  if (turn.cost) shown.cost_usd = dollars(static_cast<double>(*turn.cost));
  shown.transcript = transcript_of(turn, turn.new_messages);
  for (contract::Part& part : transcript_of(turn, turn.reply.messages))
    shown.transcript.push_back(std::move(part));
  if (!turn.delivered.empty()) {
    shown.delivered =
        contract::Delivered{embedded(turn.delivered), transcript_of(turn, turn.delivered)};
  }
  return shown;
}

std::optional<contract::Unpriced> view(const store::Unpriced& unpriced) {
  if (unpriced.models.empty()) return std::nullopt;
  return contract::Unpriced{unpriced.models, dollars(static_cast<double>(unpriced.cost))};
}

contract::Thread view(const store::Thread& thread) {
  return {.id = thread.number,
          .thread = thread.number,
          .kind = thread.kind,
          .agent = unless_empty(thread.agent),
          .conversation = unless_empty(thread.conversation),
          .model = thread.model,
          .first_turn = thread.first_turn,
          .last_turn = thread.last_turn,
          .turns = thread.turns,
          .tokens = thread.tokens,
          .cost_usd = dollars(static_cast<double>(thread.cost)),
          .unpriced = view(thread.unpriced)};
}

contract::Match view(const store::Match& match) {
  return {.id = match.id,
          .sandbox = match.sandbox,
          .turn = match.turn,
          .thread = match.thread,
          .time = format_time(match.time),
          .snippet = match.snippet};
}

contract::Usage view(const store::UsageRow& row, std::string_view by) {
  contract::Usage shown{tokens_of(row.usage)};
  shown.id = row.key;
  shown.name = row.key;
  if (by == "sandbox") {
    shown.name = unless_empty(row.name);
    shown.removed = row.name.empty();
  }
  shown.turns = row.turns;
  shown.tokens = row.usage.tokens();
  shown.cost_usd = dollars(static_cast<double>(row.cost));
  shown.priced = row.priced;
  shown.estimated = row.estimated;
  shown.unpriced = view(row.unpriced);
  return shown;
}

CreateRequest create_request_of(const contract::NewSandbox& wanted) {
  return {.name = wanted.name,
          .project = wanted.project,
          .layers = profiles::layers_to_json(wanted.profile),
          .settings = {.home = wanted.home,
                       .profile_files = wanted.profile_files,
                       .broad = wanted.broad,
                       .profile_name = wanted.profile_name}};
}

}  // namespace paddock::api
