#pragma once

#include <deque>

#include "triggers/slack/api.h"

namespace paddock::triggers {

// As much of a thread as an agent is given: its first message, and the latest that fit.
class Transcript {
 public:
  struct Span {
    std::string after;  // the time of the last message that the agent knows; empty for none
    std::string before;
    std::string bot;  // the agent's own user
  };
  explicit Transcript(Span span) : span_(std::move(span)) {}

  Task<> read(SlackApi& api, std::string channel, std::string thread);
  // In the thread's order. What is outside the span is passed over.
  void add(const Json& message);

  // One line of JSON for each message.
  std::string text() const;
  // Each has an `id` and a `name`. The newest first.
  JsonArray files() const;
  Strings omissions() const;
  // False if Slack failed, so that another try may get more.
  bool is_read() const { return !has_failed_; }

 private:
  struct Line {
    std::string text;
    JsonArray files;
    bool is_cut = false;
  };

  Span span_;
  std::string latest_;  // the time of the last that was added
  std::deque<Line> lines_;
  size_t bytes_ = 0;
  size_t dropped_ = 0;
  std::string trouble_;
  bool has_failed_ = false;
};

// The `id` and `name` of each file of a message.
JsonArray files_of(const Json& message);

}  // namespace paddock::triggers
