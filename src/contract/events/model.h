#pragma once

#include "contract/events/kinds.h"
#include "contract/messages/spending.h"

// The events of model requests and their cost.

namespace paddock::events {

struct LlmTurn {
  std::int64_t turn = 0;
  std::string model;
  std::string stop_reason;
  std::int64_t input_tokens = 0;
  std::int64_t output_tokens = 0;
  std::string hash;               // ties the timeline's chain to the conversation's bytes
  std::string envelope_hash;      // and to the rest of the request; earlier releases have none
  std::optional<bool> inherited;  // by a fork

  Fields fields() {
    return {FIELD(turn),
            FIELD(model),
            FIELD(stop_reason),
            FIELD(input_tokens),
            FIELD(output_tokens),
            FIELD(hash),
            FIELD(envelope_hash).omissible(),
            FIELD(inherited).omissible()};
  }
};
inline constexpr Kind<LlmTurn> llm_turn{"llm.turn"};

struct LlmFailed {
  std::string host;
  std::string model;
  std::int64_t status = 0;
  std::string reason;  // only a refusal has one
  std::string why;
  std::string conversation;

  Fields fields() {
    return {FIELD(host),   FIELD(model),
            FIELD(status), FIELD(reason).omissible(),
            FIELD(why),    FIELD(conversation).omissible()};
  }
};
inline constexpr Kind<LlmFailed> llm_failed{"llm.failed"};
inline constexpr Kind<LlmFailed> llm_refused{"llm.refused"};

struct LlmWaiting {
  std::string model;
  std::string reason;  // "budget" or "daily-cap"

  Fields fields() { return {FIELD(model), FIELD(reason)}; }
};
inline constexpr Kind<LlmWaiting> llm_waiting{"llm.waiting"};

struct LlmCharged {
  std::string charge;
  std::string model;
  std::int64_t tokens = 0;
  double cost_usd = 0;

  Fields fields() { return {FIELD(charge), FIELD(model), FIELD(tokens), FIELD(cost_usd)}; }
};
inline constexpr Kind<LlmCharged> llm_charged{"llm.charged"};

struct LlmReplayed {
  std::int64_t turn = 0;

  Fields fields() { return {FIELD(turn)}; }
};
inline constexpr Kind<LlmReplayed> llm_replayed{"llm.replayed"};

inline constexpr Kind<Nothing> llm_redacted{"llm.redacted"};

struct LlmCompacted {
  std::string conversation;
  std::int64_t turn = 0;
  std::int64_t messages = 0;

  Fields fields() { return {FIELD(conversation), FIELD(turn), FIELD(messages)}; }
};
inline constexpr Kind<LlmCompacted> llm_compacted{"llm.compacted"};

struct ReplayTurn {
  std::int64_t turn = 0;  // the recorded one, or 0 for none
  bool same = false;
  std::optional<std::string> expected;
  std::optional<std::string> got;

  Fields fields() {
    return {FIELD(turn), FIELD(same), FIELD(expected).omissible(), FIELD(got).omissible()};
  }
};
inline constexpr Kind<ReplayTurn> replay_turn{"replay.turn"};

struct BudgetChanged : contract::Caps {
  Fields fields() {
    Fields set = Caps::fields();
    for (contract::Field& field : set) field = field.omissible();
    return set;
  }
};
inline constexpr Kind<BudgetChanged> budget_changed{"budget.changed"};

}  // namespace paddock::events
