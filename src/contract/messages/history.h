#pragma once

#include "contract/messages/common.h"
#include "contract/messages/spending.h"

namespace paddock::contract {

// One piece of a message, in words that are the same for every provider.
struct Part {
  static constexpr auto schema = "Part";
  std::string role;
  std::string kind;
  std::string text;
  std::optional<std::string> name;
  std::optional<std::string> id;
  std::optional<bool> hosted;

  Fields fields() {
    return {FIELD(role),
            FIELD(kind),
            FIELD(text),
            FIELD(name).omissible().about("Of a tool that is called."),
            FIELD(id).omissible().about("Pairs a call with its result."),
            FIELD(hosted).omissible().about("The provider runs this call.")};
  }
};

struct Delivered {
  JsonArray replies;
  std::vector<Part> transcript;

  Fields fields() { return {FIELD(replies), FIELD(transcript)}; }
};

struct Turn {
  static constexpr auto schema = "Turn";
  std::int64_t id = 0;
  std::int64_t turn = 0;
  std::optional<std::int64_t> parent;
  std::int64_t thread = 0;
  std::optional<std::string> agent;
  std::optional<std::string> conversation;
  std::string dialect;
  std::string host;
  std::string model;
  std::string started_at;
  std::string ended_at;
  std::string stop_reason;
  Tokens usage;
  std::int64_t reasoning_tokens = 0;
  std::optional<double> cost_usd;
  bool priced = false;
  bool estimated = false;
  JsonArray messages;
  Json reply;
  JsonArray replies;
  Json details;
  std::vector<Part> transcript;
  std::optional<Delivered> delivered;

  Fields fields() {
    return {FIELD(id),
            FIELD(turn),
            FIELD(parent),
            FIELD(thread),
            FIELD(agent),
            FIELD(conversation),
            FIELD(dialect),
            FIELD(host),
            FIELD(model),
            FIELD(started_at).time(),
            FIELD(ended_at).time(),
            FIELD(stop_reason),
            FIELD(usage),
            FIELD(reasoning_tokens),
            FIELD(cost_usd),
            FIELD(priced),
            FIELD(estimated),
            FIELD(messages).about("What is new since the parent, as it was sent."),
            FIELD(reply),
            FIELD(replies),
            FIELD(details),
            FIELD(transcript),
            FIELD(delivered).about("What the agent got, where the gate changed the reply.")};
  }
};

struct TurnsQuery : Paging {
  std::int64_t thread = 0;

  Fields fields() { return extended(Paging::fields(), {FIELD(thread)}); }
};

struct Turns {
  std::vector<Turn> turns;

  Fields fields() { return {FIELD(turns)}; }
};

struct Forgotten {
  std::int64_t turns = 0;

  Fields fields() { return {FIELD(turns).about("How many were deleted.")}; }
};

struct Thread {
  static constexpr auto schema = "Thread";
  std::int64_t id = 0;
  std::int64_t thread = 0;
  std::string kind;
  std::optional<std::string> agent;
  std::optional<std::string> conversation;
  std::string model;
  std::int64_t first_turn = 0;
  std::int64_t last_turn = 0;
  std::int64_t turns = 0;
  std::int64_t tokens = 0;
  double cost_usd = 0;
  std::optional<Unpriced> unpriced;

  Fields fields() {
    return {FIELD(id),           FIELD(thread), FIELD(kind),       FIELD(agent),
            FIELD(conversation), FIELD(model),  FIELD(first_turn), FIELD(last_turn),
            FIELD(turns),        FIELD(tokens), FIELD(cost_usd),   FIELD(unpriced).omissible()};
  }
};

struct Threads {
  std::vector<Thread> threads;
  std::int64_t forgotten_turns = 0;

  Fields fields() { return {FIELD(threads), FIELD(forgotten_turns)}; }
};

struct Search : Paging {
  std::string words;

  Fields fields() { return extended({FIELD(words).required()}, Paging::fields()); }
};

struct Match {
  std::int64_t id = 0;
  std::string sandbox;
  std::int64_t turn = 0;
  std::int64_t thread = 0;
  std::string time;
  std::string snippet;

  Fields fields() {
    return {FIELD(id),     FIELD(sandbox),     FIELD(turn),
            FIELD(thread), FIELD(time).time(), FIELD(snippet)};
  }
};

struct Matches {
  static constexpr auto schema = "Matches";
  std::vector<Match> matches;

  Fields fields() { return {FIELD(matches)}; }
};

}  // namespace paddock::contract
