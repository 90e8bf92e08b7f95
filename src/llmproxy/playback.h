#pragma once

#include <set>

#include "llmproxy/exchange.h"

namespace paddock::llmproxy {

// The turns of one run of another sandbox.
struct Recording {
  std::string sandbox;  // empty: this is no replay
  std::int64_t after = 0;
  std::int64_t last = 0;
};

// What the user and the tools have said since the model last spoke, without what differs from run
// to run in any case: times, durations, random ids and the agents' own notes on their surroundings.
std::string latest_input(const Dialect& dialect, const store::RequestParts& request);

// In a replay, stands in for every model's host. Each request gets the recorded reply that fits it
// best, and the timeline says how well.
class Playback final : public http::Handler {
 public:
  Playback(Context& context, Recording recording, http::Handler& next)
      : context_(context), recording_(std::move(recording)), next_(next) {}

  Task<http::Response> handle(http::Request request) override;

 private:
  struct Question {
    std::string model;
    size_t messages = 0;
    std::string input;
  };
  struct Recorded {
    store::Turn turn;
    std::string request;
    std::optional<Question> question;
  };

  Task<Result<http::Response>> answer(http::Request& request, const Route& route);
  Task<Status> read_ahead();
  std::list<Recorded>::iterator best_for(const Route& route, const Question& asked);

  Context& context_;
  Recording recording_;
  http::Handler& next_;
  std::optional<std::set<std::int64_t>> used_before_;  // under an earlier daemon
  std::list<Recorded> waiting_;
  bool busy_ = false;
  Signal freed_;
};

}  // namespace paddock::llmproxy
