#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/text.h"
#include "contract/events/tools.h"
#include "store/database.h"
#include "store/usage.h"

// A sandbox's messages form a tree: each is identified by the path that leads to it, so a request
// that resends a conversation adds only what is new. Messages are opaque bytes here.

namespace paddock::store {

// A request's body is `before`, the messages joined by commas, and `after`.
struct RequestParts {
  std::string_view before;
  std::vector<std::string_view> messages;
  std::string_view after;

  std::string joined() const;
};

struct Reply {
  Strings messages;     // at least one, in the form in which a client would send them back
  std::string details;  // JSON: the rest of the reply
  std::string stop_reason;
  Usage usage;
  std::string id;     // if a later request can name the reply by it
  std::string model;  // as the reply names it

  // The rest is for metering, and is not stored with the turn.
  bool has_usage = true;
  std::string tier;                     // of service; empty unless the reply says
  std::optional<double> reported_cost;  // in dollars, as a gateway bills it
  // Work that the provider bills beside `usage`, by model; empty stands for the reply's own.
  std::vector<std::pair<std::string, Usage>> extra_usage;
};

struct TurnFacts {
  std::string conversation;
  std::string dialect;
  std::string host;
  std::string model;
  std::int64_t started_at = 0;
  std::string agent;  // which of a client's agents asked, where its headers tell
};

struct NewTurn {
  TurnFacts facts;
  RequestParts request;
  Reply reply;
  // Maps two spellings of one message to the same text.
  std::function<std::string(std::string_view)> normalize;
  // The words by which a message is found.
  std::function<std::string(std::string_view)> searchable;
  MaybeNumber parent;  // where the caller knows it better than the messages tell
  // The tool results to put on the timeline, given how many of the request's last messages are new.
  std::function<std::vector<events::ToolResult>(size_t)> results;
};

struct Turn {
  std::int64_t number = 0;
  MaybeNumber parent;
  TurnFacts facts;
  std::int64_t ended_at = 0;
  Strings new_messages;  // what the request added to its parent turn
  Reply reply;
  std::int64_t thread =
      0;             // numbered from 1; a turn is in its parent's, unless another agent asked
  MaybeNumber cost;  // of its charges
  bool priced = true;
  bool estimated = false;
  Strings delivered;  // the reply as the agent got it; empty if that is as the model said it
};

struct AddedTurn {
  std::int64_t number = 0;
  std::int64_t last_message = 0;
  MaybeNumber parent;
};

// Adds the turn with its event, within the caller's transaction.
Result<AddedTurn> add_turn(Database& database, const std::string& sandbox, const NewTurn& turn);

// Within the caller's transaction. With no messages, the agent got what the model said.
Status set_delivered(Database& database, const std::string& sandbox, std::int64_t turn,
                     const Strings& messages);
Result<Strings> delivered_of(Database& database, const std::string& sandbox, std::int64_t turn);

// Adds a branch from the root that belongs to no turn, and returns its last message.
Result<MaybeNumber> add_branch(Database& database, const std::string& sandbox,
                               const Strings& messages, const NewTurn& like);

// The path from the root to the message.
Result<Strings> messages_up_to(Database& database, MaybeNumber last);

Result<std::vector<Turn>> list_turns(Database& database, const std::string& sandbox,
                                     std::int64_t after, std::int64_t limit);

// As list_turns, for one thread; 0 stands for all.
Result<std::vector<Turn>> list_thread(Database& database, const std::string& sandbox,
                                      std::int64_t thread, std::int64_t after, std::int64_t limit);

// The last few messages of the request that began a sandbox's main conversation.
struct Opening {
  std::string dialect;  // empty if there is none
  Strings messages;
};
Result<Opening> opening_of(Database& database, const std::string& sandbox);

// The turn's request, byte for byte as it went to the provider.
Result<std::string> request_of_turn(Database& database, const std::string& sandbox,
                                    std::int64_t number);

}  // namespace paddock::store
