#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "store/database.h"

// A sandbox's messages form a tree: each is identified by the path that leads to it, so a request
// that resends a conversation adds only what is new. Messages are opaque bytes here.

namespace paddock::store {

// Input tokens exclude those read from or written to the provider's cache.
struct Usage {
  std::int64_t input = 0;
  std::int64_t output = 0;
  std::int64_t cache_read = 0;
  std::int64_t cache_write = 0;
};

// A request's body is `before`, the messages joined by commas, and `after`.
struct RequestParts {
  std::string_view before;
  std::vector<std::string_view> messages;
  std::string_view after;

  std::string joined() const;
};

struct Reply {
  std::string message;  // in the form in which a client would send it back
  std::string details;  // JSON
  std::string stop_reason;
  Usage usage;
};

struct TurnFacts {
  std::string conversation;
  std::string dialect;
  std::string host;
  std::string model;
  std::int64_t started_at = 0;
};

struct NewTurn {
  TurnFacts facts;
  RequestParts request;
  Reply reply;
  // Maps two spellings of one message to the same text.
  std::function<std::string(std::string_view)> normalize;
};

struct Turn {
  std::int64_t number = 0;
  MaybeNumber parent;
  TurnFacts facts;
  std::int64_t ended_at = 0;
  Strings new_messages;  // what the request added to its parent turn
  Reply reply;
};

struct Conversation {
  std::int64_t head = 0;  // its latest turn; 0 if it has none
  Strings messages;
};

// Commits the turn with its event so that it survives a power cut, and returns its number.
Result<std::int64_t> append_turn(Database& database, const std::string& sandbox,
                                 const NewTurn& turn);

Result<std::vector<Turn>> list_turns(Database& database, const std::string& sandbox,
                                     std::int64_t after, std::int64_t limit);

// The turn's request, byte for byte as it went to the provider.
Result<std::string> request_of_turn(Database& database, const std::string& sandbox,
                                    std::int64_t number);

// For the turns after `after`: how many, and their tokens by model.
struct Totals {
  std::int64_t turns = 0;
  std::map<std::string, Usage> by_model;
};
Result<Totals> total_usage(Database& database, const std::string& sandbox, std::int64_t after);

Result<Conversation> load_conversation(Database& database, const std::string& sandbox,
                                       const std::string& name);

}  // namespace paddock::store
