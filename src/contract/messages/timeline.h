#pragma once

#include "contract/messages/history.h"

namespace paddock::contract {

struct Event {
  static constexpr auto schema = "Event";
  std::int64_t id = 0;
  std::string time;
  std::string kind;
  JsonObject payload;

  Fields fields() {
    return {FIELD(id).about("Its number on its sandbox's timeline."), FIELD(time).time(),
            FIELD(kind), FIELD(payload).spread().about("The other members depend on the kind.")};
  }
};

struct FeedEvent : Event {
  static constexpr auto schema = "FeedEvent";
  std::int64_t position = 0;
  std::string sandbox;
  std::string sandbox_id;

  Fields fields() {
    return extended(Event::fields(),
                    {FIELD(position).about("Its place among the events of all sandboxes."),
                     FIELD(sandbox), FIELD(sandbox_id)});
  }
};

struct EventsQuery {
  std::string after;

  Fields fields() {
    return {FIELD(after).about(
        "Where to begin: a number, or `now`. Without it, at the first event. The header "
        "`Last-Event-ID` takes its place.")};
  }
};

template <class Item>
struct EventPage {
  std::vector<Item> events;
  std::int64_t next = 0;

  Fields fields() { return {FIELD(events), FIELD(next).about("The next `after`.")}; }
};

struct TimelineQuery {
  std::int64_t after = 0;
  std::int64_t before = 0;
  std::string kinds;
  std::string text;

  Fields fields() {
    return {FIELD(after), FIELD(before), FIELD(kinds).about("Separated by commas."), FIELD(text)};
  }
};

struct Excerpt {
  std::vector<Part> transcript;
  bool cut = false;
  std::optional<double> cost_usd;
  bool priced = false;

  Fields fields() { return {FIELD(transcript), FIELD(cut), FIELD(cost_usd), FIELD(priced)}; }
};

struct ShownEvent : Event {
  static constexpr auto schema = "ShownEvent";
  std::optional<std::string> allow_rule;
  std::optional<Excerpt> exchange;
  std::optional<bool> allowed_now;

  Fields fields() {
    return extended(
        Event::fields(),
        {FIELD(allow_rule).omissible().about("The rule that would allow a refused host."),
         FIELD(allowed_now).omissible().about("With `allow_rule`: the profile allows it by now."),
         FIELD(exchange).omissible().about("The end of a turn's transcript.")});
  }
};

struct TimelinePage {
  std::vector<ShownEvent> events;
  std::int64_t newest = 0;
  std::optional<std::int64_t> before;

  Fields fields() {
    return {FIELD(events), FIELD(newest), FIELD(before).about("For the page of older events.")};
  }
};

}  // namespace paddock::contract
