#pragma once

#include "contract/messages/history.h"

namespace paddock::contract {

struct ScriptedCall {
  std::string name;
  std::string text;

  Fields fields() { return {FIELD(name), FIELD(text).about("Its arguments.")}; }
};

struct ReadablePart : Part {
  static constexpr auto schema = "ReadablePart";
  std::optional<std::int64_t> bytes;
  std::optional<JsonArray> markdown;
  std::optional<std::vector<ScriptedCall>> script;
  std::optional<bool> withheld;

  Fields fields() {
    return extended(
        Part::fields(),
        {FIELD(bytes).omissible().about("The whole size, where `text` is only the start."),
         FIELD(markdown).omissible().about(
             "The text's structure, in order: a string is text, an object opens the element "
             "`tag`, and null closes the last that was opened."),
         FIELD(script).omissible().about(
             "Of a call that is a script: the calls in it, if it spells them all out."),
         FIELD(withheld).omissible().about("The agent has not got this call.")});
  }
};

struct ReadableTurn {
  std::int64_t turn = 0;
  std::optional<std::int64_t> parent;
  std::int64_t thread = 0;
  std::optional<std::string> agent;
  std::string model;
  std::string started_at;
  std::string ended_at;
  std::string stop_reason;
  std::optional<double> cost_usd;
  bool priced = false;
  std::optional<bool> offers_tools;
  std::vector<ReadablePart> request;
  std::vector<ReadablePart> reply;

  Fields fields() {
    return {FIELD(turn),
            FIELD(parent),
            FIELD(thread),
            FIELD(agent),
            FIELD(model),
            FIELD(started_at).time(),
            FIELD(ended_at).time(),
            FIELD(stop_reason),
            FIELD(cost_usd),
            FIELD(priced),
            FIELD(offers_tools).omissible().about("Of a turn without a parent."),
            FIELD(request).about("What is new since the parent."),
            FIELD(reply)};
  }
};

struct ReadingQuery {
  std::int64_t after = 0;
  bool whole = false;

  Fields fields() {
    return {FIELD(after).about("A turn's number."),
            FIELD(whole).about("1 gives the next turn alone, with nothing shortened.")};
  }
};

struct Reading {
  std::vector<ReadableTurn> turns;
  bool more = false;

  Fields fields() { return {FIELD(turns), FIELD(more).about("Later turns may follow.")}; }
};

}  // namespace paddock::contract
