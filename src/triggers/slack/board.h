#pragma once

#include <functional>

#include "triggers/slack/api.h"

namespace paddock::triggers {

// One run's messages in Slack, each under a key of its own.
class Board {
 public:
  // `posted` maps keys to Slack's ids. `remember` is called when it has grown.
  Board(SlackApi& api, std::string channel, std::string thread, StringMap posted,
        std::function<Task<Status>(StringMap)> remember)
      : api_(api),
        channel_(std::move(channel)),
        thread_(std::move(thread)),
        posted_(std::move(posted)),
        remember_(std::move(remember)) {}

  bool has(const std::string& key) const { return posted_.contains(key); }
  // Posts the message, or changes the one that has that key.
  Task<Status> show(std::string key, JsonObject message);
  Task<Status> show_pages(std::string markdown);

 private:
  SlackApi& api_;
  std::string channel_;
  std::string thread_;
  StringMap posted_;
  std::function<Task<Status>(StringMap)> remember_;
  std::map<std::string, JsonObject> shown_;
};

}  // namespace paddock::triggers
